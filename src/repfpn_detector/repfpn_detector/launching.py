"""What the launch files do with their arguments, where tests without `launch` can reach it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from repfpn_detector.errors import InputError

_SHARED = {
    "model": ("", "A bundle's folder or a shipped bundle's name."),
    "backend": ("", "auto, tensorrt or openvino."),
    "precision": ("", "auto, fp16 or int8."),
    "confidence": ("", "The least score to report."),
    "bag": ("", "A bag to play into the detector once it is ready."),
    "loop": ("false", "Play the bag again and again."),
    "namespace": ("", "For the node and its topics: one for each camera."),
    "params_file": ("", "A YAML file like detector.yaml; the arguments above override it."),
    "use_sim_time": ("", "Take the time from /clock."),
}
"""Each one's default and description. An empty default leaves the node's own in force."""
ARGUMENTS = {
    "image_topic": ("image_raw", "Image or CompressedImage topic of the camera."),
    **_SHARED,
}
STEREO_ARGUMENTS = {
    "left": ("left/image_raw", "The left eye's images; its camera_info lies beside them."),
    "right": ("right/image_raw", "The right eye's images; its camera_info lies beside them."),
    "slots": ("", "Sides of entry or classes, such as left,right: a topic of tips for each."),
    "images": ("", "raw, rectified, or auto, which goes by the topics' names."),
    **_SHARED,
}


def stereo_remappings(arguments: Mapping[str, str]) -> list[tuple[str, str]]:
    remappings = []
    for eye in ("left", "right"):
        images = PurePosixPath(arguments[eye])
        info = PurePosixPath(str(images).removesuffix("/compressed")).parent / "camera_info"
        remappings += [(f"{eye}/image_raw", str(images)), (f"{eye}/camera_info", str(info))]
    return remappings


def node_parameters(arguments: Mapping[str, str]) -> list[str | dict[str, str | float | bool]]:
    """The parameter file, if any, then what overrides it."""
    given: dict[str, str | float | bool] = {
        name: arguments[name]
        for name in ("model", "backend", "precision", "slots", "images")
        if arguments.get(name)
    }
    if arguments["confidence"]:
        try:
            given["confidence"] = float(arguments["confidence"])
        except ValueError:
            raise InputError(f"confidence:={arguments['confidence']} is not a number") from None
    if arguments["use_sim_time"]:
        given["use_sim_time"] = _flag(arguments, "use_sim_time")
    files = [_existing(arguments, "params_file")] if arguments["params_file"] else []
    return [*files, *([given] if given else [])]


def player_arguments(arguments: Mapping[str, str]) -> list[str]:
    """For `repfpn`; empty without a bag."""
    if not arguments["bag"]:
        return []
    loop = ["--loop"] if _flag(arguments, "loop") else []
    return ["play", _existing(arguments, "bag"), "--wait", *loop]


def _flag(arguments: Mapping[str, str], name: str) -> bool:
    value = arguments[name].lower()
    if value not in ("true", "false", "1", "0"):
        raise InputError(f"{name}:={arguments[name]} is neither true nor false")
    return value in ("true", "1")


def _existing(arguments: Mapping[str, str], name: str) -> str:
    path = Path(arguments[name]).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{name}:={arguments[name]} does not exist")
    return str(path)
