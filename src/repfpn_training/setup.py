"""Packaging for both colcon and pip."""

from setuptools import find_packages, setup

PACKAGE = "repfpn_training"

setup(
    name=PACKAGE,
    version="0.9.0",
    description="Training, evaluation and export of RepFPN surgical tool detectors.",
    maintainer="RepFPN maintainers",
    maintainer_email="noreply@example.org",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["py.typed", "configs/*.yaml", "evaluation/report.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
    ],
    install_requires=[
        "huggingface-hub",
        "jinja2",
        "onnx",
        "onnxscript",
        "pyyaml",
        "repfpn_detector==0.9.0",
        "ruamel.yaml",
        "safetensors",
        "tensorboard",
        "torch",
    ],
    # colcon test picks pytest for a package that names it here.
    extras_require={"test": ["hypothesis", "pytest", "pytest-timeout"]},
    entry_points={"console_scripts": ["repfpn-train = repfpn_training.cli:main"]},
)
