"""Our tracker and ByteTrack on the same detections, scored by TrackEval.

benchmarks/run tracking.py ENDOVIS17 [ENDOVIS15_ROBOTIC]

Without the second folder no test set is used. The model knows its training videos too well to try a
tracker on, so they are spoilt until it misses, misnames and invents tools.
"""

from __future__ import annotations

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import supervision
from other_cameras import CHANGES, Change
from trackers import ByteTrackTracker
from trackeval.metrics import CLEAR, HOTA
from unfamiliar_frames import tool_boxes

from repfpn_detector import Detections, Detector
from repfpn_detector.inference.suppression import overlaps
from repfpn_detector.media.endovis import FRAME_RATE, MaskedFrame
from repfpn_detector.simulation import Scene
from repfpn_detector.tracking.tracker import Tracker
from repfpn_training.data.dataset import open_dataset

Boxes = dict[int, Any]
"""One frame's boxes by identity."""


class Clip(NamedTuple):
    rate: float
    truth: list[Boxes]
    found: list[Detections]


def endovis17(detector: Detector, root: Path, split: Any, *changes: Change) -> Iterator[Clip]:
    """Each folder of masks is one identity."""
    dataset, clips = open_dataset(root), defaultdict(lambda: Clip(FRAME_RATE, [], []))
    for frame in dataset.frames(split):
        alone = (MaskedFrame(frame.path, (mask,)).read()[1] for mask in frame.masks)
        clip = clips[dataset.videos[frame.path]]
        clip.truth.append({index: tools[0].box for index, tools in enumerate(alone) if tools})
        image = frame.read()[0]
        for change in changes:
            image = change(image)
        clip.found.append(detector(image))
    yield from clips.values()


def endovis15(detector: Detector, root: Path) -> Iterator[Clip]:
    for video in sorted(root.glob("*/Video.avi")):
        pairs = [(boxes, detector(image)) for image, boxes in tool_boxes(video.parent)]
        yield Clip(25.0, *map(list, zip(*pairs, strict=True)))


def ours(clip: Clip) -> Iterator[Boxes]:
    tracker = Tracker()
    for index, tools in enumerate(clip.found):
        yield dict(zip(tracker.update(tools, 1 + index / clip.rate).ids, tools.boxes, strict=True))


def bytetrack(clip: Clip, **settings: Any) -> Iterator[Boxes]:
    tracker = ByteTrackTracker(frame_rate=clip.rate, **settings)
    for tools in clip.found:
        given = supervision.Detections(tools.boxes, None, tools.scores, tools.class_ids)
        result = tracker.update(given)
        yield {int(i): box for i, box in zip(result.tracker_id, result.xyxy, strict=True) if i >= 0}


def bytetrack_eager(clip: Clip) -> Iterator[Boxes]:
    """Its defaults wait for high scores and a second frame, which costs it dearly at 2 Hz."""
    least = {"track_activation_threshold": 0.1, "high_conf_det_threshold": 0.1}
    return bytetrack(clip, minimum_consecutive_frames=1, lost_track_buffer=300, **least)


def sequence(truth: list[Boxes], tracks: list[Boxes]) -> dict[str, Any]:
    """In the form that TrackEval's metrics take."""
    data: dict[str, Any] = {"num_timesteps": len(truth)}
    for side, frames in ("gt", truth), ("tracker", tracks):
        ids = sorted({identity for frame in frames for identity in frame})
        data[f"{side}_ids"] = [np.array([ids.index(i) for i in frame], int) for frame in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(ids), sum(map(len, frames))
    data["similarity_scores"] = [
        overlaps(*(np.reshape(list(frame.values()), (-1, 4)).astype(float) for frame in pair))
        for pair in zip(truth, tracks, strict=True)
    ]
    return data


def held_shares(data: dict[str, Any]) -> Iterator[float]:
    """For each true tool, the share of its frames in which it has its commonest id."""
    seen: dict[int, Counter[int]] = defaultdict(Counter)
    frames = zip(data["gt_ids"], data["tracker_ids"], data["similarity_scores"], strict=True)
    for tools, ids, table in frames:
        for tool, row in zip(tools, table, strict=True):
            seen[tool][ids[row.argmax()] if row.max(initial=0) >= 0.5 else -1] += 1
    return (max((n for i, n in c.items() if i >= 0), default=0) / c.total() for c in seen.values())


def report(title: str, clips: list[Clip]) -> None:
    print(f"{title}: {sum(len(clip.truth) for clip in clips)} frames")
    for tracker in (ours, bytetrack, bytetrack_eager):
        data = [sequence(clip.truth, list(tracker(clip))) for clip in clips]
        hota, clear = (
            metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, data))))
            for metric in (HOTA(), CLEAR({"PRINT_CONFIG": False}))
        )
        held = min(share for one in data for share in held_shares(one))
        print(
            f"  {tracker.__name__:16} HOTA {100 * hota['HOTA'].mean():.1f}, "
            f"{clear['IDSW']:.0f} switches; the worst tool has one id in {held:.1%} of its frames"
        )


def cost(detector: Detector) -> None:
    scene = Scene(7, classes=(0, 1, 2, 5))
    found = [t for n in range(60) if len(t := detector(scene.render(n / 30).image)) == 4]
    tracker, seconds = Tracker(), []
    for index, tools in enumerate((found + found[::-1]) * 10):
        start = time.perf_counter()
        tracker.update(tools, index / 30)
        seconds.append(time.perf_counter() - start)
    print(f"four tools: {1000 * np.median(seconds):.2f} ms a frame")


def main() -> None:
    detector, root = Detector.load(), Path(sys.argv[1])
    validation = list(endovis17(detector, root, "val"))
    report("EndoVis 2017 validation", validation)
    spoiling = (CHANGES[name] for name in ("denoised", "banded", "bluer"))
    report("EndoVis 2017 training, spoilt", list(endovis17(detector, root, "train", *spoiling)))
    if sys.argv[2:]:
        report("EndoVis 2017 test", test := list(endovis17(detector, root, "test")))
        report("Validation and test", validation + test)
        report("EndoVis 2015 robotic", list(endovis15(detector, Path(sys.argv[2]))))
    cost(detector)


if __name__ == "__main__":
    main()
