"""Packaging for both colcon and pip."""

from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "repfpn_detector"

setup(
    name=PACKAGE,
    version="0.9.0",
    description="Real-time detection of surgical tools in endoscope images.",
    maintainer="RepFPN maintainers",
    maintainer_email="noreply@example.org",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    # Humble's setuptools reads ** as exactly one folder, so the top level is named as well.
    package_data={
        PACKAGE: ["py.typed", "models/**/*", "*.xml", "**/*.xml", "*.yaml", "**/*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/hook", ["hook/scripts_on_path.dsv"]),
        (f"share/{PACKAGE}/launch", sorted(str(path) for path in Path("launch").glob("*.*"))),
    ],
    install_requires=[
        "faster-coco-eval",
        "numba>=0.57,!=0.58.0",
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "openvino",
        "pillow",
        "pydantic>=2",
        "rich",
        "rosbags",
        "scipy",
        "simplejpeg",
        "typer",
    ],
    # colcon test picks pytest for a package that names it here.
    extras_require={"test": ["hypothesis", "pytest", "pytest-timeout"]},
    entry_points={
        "console_scripts": [
            "detector = repfpn_detector.ros.node:main",
            "repfpn = repfpn_detector.cli:main",
            "stereo = repfpn_detector.ros.stereo_node:main",
        ],
    },
)
