"""Ours and the peer in turn, on the same frames, through every interface.

benchmarks/run latency.py DATA [SECTION ...]

DATA holds endovis17 and clips/endovis17-case3-1080p.mp4. Run peer.py once beforehand. Sections:
stages, detector, paper, node, inputs, video, training, start, resize.
"""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import cv2
import node_latency
import numpy as np
import torch
from node_rig import message_of

from repfpn_detector import Detector
from repfpn_detector.inference import letterbox
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
from repfpn_detector.inference.timing import latency_table, time_stages
from repfpn_detector.media.encodings import picture_of
from repfpn_detector.media.video import VideoWriter, open_video
from repfpn_detector.scoring import match
from repfpn_training.config import load_config
from repfpn_training.data.dataset import open_dataset
from repfpn_training.export.graph import export_graph
from repfpn_training.export.quantisation import quantise
from repfpn_training.model.network import Network

DATA = Path(sys.argv[1]) if sys.argv[1:] else sys.exit(__doc__)
WORKSPACE = Path(os.environ["VIRTUAL_ENV"], "bin", "python")
VIDEO_FRAMES = 500


@cache
def clip() -> list[Any]:
    video = open_video(DATA / "clips" / "endovis17-case3-1080p.mp4")
    return [frame.picture.pixels for frame in video.frames]


@cache
def cropped() -> list[Any]:
    """The clip's frames at 1280x1024, as the challenge crops them."""
    return [frame[28:1052, 320:1600].copy() for frame in clip()]


def in_turns(
    calls: Mapping[str, Callable[[Any], object]], images: Sequence[Any], rounds: int, count: int
) -> dict[str, float]:
    """The median milliseconds of each call."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.1)  # The last runtime's threads spin for a while.
            call(images[0])
            for image in islice(cycle(images), count):
                start = time.perf_counter()
                call(image)
                seconds[name].append(time.perf_counter() - start)
    return {name: 1000 * float(np.median(series)) for name, series in seconds.items()}


def ratios(title: str, medians: Mapping[str, float], unit: str = "ms") -> None:
    print(title)
    for name, median in medians.items():
        print(f"  {name:34}{median:8.2f} {unit}{median / medians['ours']:7.2f}x")


@cache
def fastest(*names: str) -> Path:
    import peer

    calls = {str(path): peer.predictor(path) for path in peer.exports_of(*names)}
    # Many short turns: with few, a slow moment of the host can rule out the quickest export.
    medians = in_turns(calls, cropped(), 10, 4)
    print("Exports:", ", ".join(f"{Path(n).name} {ms:.1f} ms" for n, ms in medians.items()))
    return Path(min(medians, key=medians.__getitem__))


def stages() -> None:
    """It comes first, since importing the peer turns OpenCV's threads off for the whole process."""
    for title, images in ("1280x1024", cropped()), ("1920x1080, with its bars", clip()):
        print(title, latency_table(time_stages(Detector.load(), images, 400)), sep="\n")


def detector() -> None:
    import peer

    ours, best = Detector.load(), [fastest(name) for name in ("yolo11n", "yolo26n")]
    calls = {"ours": ours} | {path.name: peer.predictor(path) for path in best}
    ratios(f"Detector, 1280x1024; {ours.backend.description}", in_turns(calls, cropped(), 12, 40))
    for size in ((640, 480), (1920, 1080), (3840, 2160)):
        images = [cv2.resize(image, size) for image in cropped()[:6]]
        ratios(f"Detector, {size[0]}x{size[1]}", in_turns(calls, images, 4, 24))


def paper() -> None:
    """Both networks have random weights and find nothing."""
    import peer

    config = load_config("paper").changed({"network": {"input_size": (640, 640)}}).network
    graph = quantise(export_graph(Network(config, 7), torch.float32), cropped()[:1])
    calls = {"ours": Detector(OpenVinoBackend(graph.SerializeToString(), "int8"), [""] * 7, 0.25)}
    for path in (peer.HOME / "yolov8s.pt", fastest("yolov8s")):
        calls[path.name] = peer.predictor(path, rect=False)
    ratios("The paper's network at 640x640, INT8", in_turns(calls, cropped(), 3, 6))


def node() -> None:
    node_latency.against_peer(fastest("yolo11n"))


def _seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def video() -> None:
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "long.mp4")
        with VideoWriter(source, 25) as writer:
            for image in islice(cycle(cropped()), VIDEO_FRAMES):
                writer.write(image)
        ours = WORKSPACE, "-m", "repfpn_detector.cli", "detect", source, "--jsonl", f"{scratch}/a"
        entry = "from ultralytics.cfg import entrypoint; entrypoint()"
        theirs = sys.executable, "-c", entry, "predict", "task=detect", f"source={source}"
        theirs += f"model={fastest('yolo11n')}", "imgsz=256,320", f"project={scratch}"
        for drawn in (False, True):
            medians = {
                "ours": _seconds(*ours, *(["--video", f"{scratch}/a.mp4"] if drawn else [])),
                "yolo predict": _seconds(*theirs, f"save={drawn}"),
            }
            ratios(f"{VIDEO_FRAMES} frames of 1280x1024, video written: {drawn}", medians, "s")


def training() -> None:
    """Ours is timed over its second epoch, and the peer after its first batches."""
    import peer

    ends = peer.train("timing", epochs=1, fraction=0.3, val=False)
    rates = {"yolo train": 16 * (len(ends) - 7) / (ends[-2] - ends[5])}
    several = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node cpu"
    config = load_config("tip").changed({"augmentation": {"simulated": 0}}).lasting(2, None)
    for title, launcher in ("repfpn-train fit", ""), ("the same under torchrun", several):
        with TemporaryDirectory() as scratch:
            (file := Path(scratch, "tip.yaml")).write_text(config.model_dump_json())
            fit = "-m", "repfpn_training.cli", "fit", DATA / "endovis17", "--config", file
            environment = "env", "-u", "OMP_NUM_THREADS"  # Ultralytics sets it to 1 on import.
            _seconds(*environment, WORKSPACE, *launcher.split(), *fit, "--out", f"{scratch}/run")
            lines = Path(scratch, "run", "history.jsonl").read_text().splitlines()
        first, second = (json.loads(line)["minutes"] for line in lines)
        images, batch = (
            len(open_dataset(DATA / "endovis17").frames("train")),
            config.schedule.batch_size,
        )
        rates[title] = images // batch * batch / (60 * (second - first))
    print("Training, images a second")
    for title, rate in rates.items():
        print(f"  {title:34}{rate:8.1f}{rate / rates['yolo train']:7.2f}x")


def start() -> None:
    with TemporaryDirectory() as scratch:
        cv2.imwrite(frame := f"{scratch}/frame.jpg", cropped()[0])
        command = WORKSPACE, "-m", "repfpn_detector.cli", "detect", frame
        print(
            f"repfpn detect on one frame: {np.median([_seconds(*command) for _ in range(5)]):.2f} s"
        )
    print(f"the node, from its start to its first detections: {node_latency.start_up():.2f} s")


def resize() -> None:
    """Our quick ways to shrink a frame against OpenCV's area averaging, on the 1080p clip."""
    ours = Detector.load()

    def averaged(image: Any, size: tuple[int, int], out: Any) -> Any:
        return cv2.resize(image, size, out, interpolation=cv2.INTER_AREA)

    def compare(title: str, found: list[Any], frames: list[Any]) -> None:
        with patch.multiple(letterbox, resample=averaged, HALVABLE=math.inf):
            letterbox.Letterbox.fit.cache_clear()  # Or it would still read only the even rows.
            exact = [ours(frame) for frame in frames]
        letterbox.Letterbox.fit.cache_clear()
        boxes, scores = [], []
        for one, other in zip(found, exact, strict=True):
            rows = match(other, one)
            boxes += abs(one.boxes - other.boxes[rows])[rows >= 0].ravel().tolist()
            scores += abs(one.scores - other.scores[rows])[rows >= 0].tolist()
        print(
            f"{title}: {len(scores)} of {sum(map(len, exact))} tools are the same; on average, "
            f"edges differ by {np.mean(boxes):.2f} of {exact[0].area.width} pixels and scores by "
            f"{np.mean(scores):.4f}"
        )

    compare("Resize", [ours(frame) for frame in clip()], clip())
    for title, encoding, scale in ("JPEG at a half", "jpeg", 1), ("YUYV enlarged to 4K", "yuyv", 2):
        sent = [message_of(cv2.resize(f, None, fx=scale, fy=scale), encoding) for f in clip()]
        reduced = (picture_of(message, (640, 512)) for message in sent)
        found = [ours(picture.pixels).scaled(picture.reduction) for picture in reduced]
        compare(title, found, [picture_of(message).pixels for message in sent])


def main() -> None:
    sections = [stages, detector, paper, node, node_latency.inputs, video, training, start, resize]
    sys.stdout.reconfigure(line_buffering=True)
    for section in sections:
        if section.__name__ in sys.argv[2:] or not sys.argv[2:]:
            section()


if __name__ == "__main__":
    main()
