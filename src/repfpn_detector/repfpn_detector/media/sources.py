"""Recognising what a user has named as the source of frames."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from repfpn_detector.errors import InputError
from repfpn_detector.inference.detections import Detections
from repfpn_detector.labels import LabelledFrame, truth_of
from repfpn_detector.media import endovis
from repfpn_detector.media.encodings import Picture
from repfpn_detector.media.frames import SECOND, Frame, Source, stamp_of
from repfpn_detector.media.images import SUFFIXES, entries, image_files, read_image
from repfpn_detector.media.video import open_video
from repfpn_detector.simulation import Scene

SIMULATION = "simulation"
"""The name of the built-in scene. A folder of that name is `./simulation`."""
STEREO_SIMULATION = "stereo-simulation"
SIMULATED_SKEW = 0.008
"""Seconds by which its right eye is late."""
SIMULATED_CLASSES = (0, 5, 1)
SIMULATED_RATE = 25.0
SIMULATED_FRAMES = 150
RIGHT_FRAME = "endoscope_right_optical"
FOLDER_RATE = 10.0


def is_bag(path: Path) -> bool:
    """A bag's folder, or its one storage file."""
    return (path / "metadata.yaml").is_file() or path.suffix.lower() in (".db3", ".mcap")


def open_source(name: str, topic: str | None = None, *, truth: bool = False) -> Source:
    """A video, an image, a folder of images, an EndoVis case, a bag, or `SIMULATION`.

    `topic` chooses among a bag's images, and `truth` has the labels read where there are some.
    """
    if name in (SIMULATION, STEREO_SIMULATION):
        return _simulation(stereo=name == STEREO_SIMULATION)
    path = Path(name).expanduser()
    if not name or not path.exists():
        raise InputError(f"there is no file or folder '{name}'")
    if is_bag(path):
        from repfpn_detector.media.bag_reader import open_bag

        return open_bag(path, topic, truth=truth)
    if not path.is_dir():
        return _files([path], FOLDER_RATE) if path.suffix.lower() in SUFFIXES else open_video(path)

    case_frames = endovis.frames_folder(path)
    paths = image_files(case_frames or path)
    if not paths:
        inside = [entry for entry in entries(path) if entry.is_dir() or is_bag(entry)]
        hint = f"; name one sequence, such as {inside[0]}" if inside else ""
        raise InputError(f"{path} holds no images and is not a bag{hint}")
    if case_frames and truth and endovis.is_labelled(path):
        return _labelled(endovis.labelled_frames(path))
    return _files(paths, endovis.FRAME_RATE if case_frames else FOLDER_RATE)


def _files(paths: list[Path], rate: float) -> Source:
    frames = (
        Frame(path.name, Picture(read_image(path)), stamp_of(index, rate))
        for index, path in enumerate(paths)
    )
    return Source(frames, rate, len(paths))


def _labelled(labelled: list[LabelledFrame]) -> Source:
    def frames() -> Iterator[Frame]:
        for index, frame in enumerate(labelled):
            image, tools = frame.read()
            stamp = stamp_of(index, endovis.FRAME_RATE)
            yield Frame(
                frame.path.name, Picture(image), stamp, truth_of(tools, len(endovis.CLASSES))
            )

    return Source(frames(), endovis.FRAME_RATE, len(labelled))


def _simulation(*, stereo: bool) -> Source:
    scene = Scene(classes=SIMULATED_CLASSES)

    def frames() -> Iterator[Frame]:
        for index in range(SIMULATED_FRAMES):
            view = scene.render(index / SIMULATED_RATE)
            boxes, class_ids = [t.box for t in view.tools], [t.class_id for t in view.tools]
            truth = Detections.certain(boxes, class_ids, len(endovis.CLASSES))
            stamp, right = stamp_of(index, SIMULATED_RATE), None
            if stereo:
                late = Picture(scene.render(index / SIMULATED_RATE + SIMULATED_SKEW, "right").image)
                right = Frame(
                    str(index), late, stamp + round(SIMULATED_SKEW * SECOND), None, RIGHT_FRAME
                )
            yield Frame(str(index), Picture(view.image), stamp, truth, right=right)

    return Source(frames(), SIMULATED_RATE, SIMULATED_FRAMES, scene.camera, simulated=True)
