"""Making a bundle from a checkpoint, and measuring what the export has cost."""

from __future__ import annotations

import logging
from collections import Counter
from pathlib import Path

import cv2
import torch

from repfpn_detector import Detections, Detector, RepFPNError
from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import InputError
from repfpn_detector.files import new_folder
from repfpn_detector.inference import bundle, probe
from repfpn_detector.inference.backends.openvino import OpenVinoBackend
from repfpn_detector.inference.bundle import Graph, Manifest, Precision, digest
from repfpn_detector.inference.detector import DEFAULT_OVERLAP
from repfpn_detector.media.images import read_image
from repfpn_detector.scoring import FAINTEST_SCORE, Predictions, score
from repfpn_detector.simulation import Scene
from repfpn_training.checkpoint import Checkpoint, Header
from repfpn_training.data.dataset import Dataset
from repfpn_training.data.sample import Sample
from repfpn_training.data.tissue import Tissue, read_tissue
from repfpn_training.evaluation.outcomes import predict
from repfpn_training.export.graph import export_graph
from repfpn_training.export.jetson_rules import violations
from repfpn_training.export.quantisation import quantise
from repfpn_training.export.threshold import by_other_cameras, choose_confidence, count_found
from repfpn_training.torch_backend import torch_detector

CALIBRATION_FRAMES = 128
LARGEST_LOSS: dict[Precision, float] = {"fp16": 0.005, "int8": 0.01}
"""Of mAP50:95 on validation, against the checkpoint."""
PROBE_SEED = 3
PROBE_CLASSES = (0, 5)
"""Two tools that lie well apart, since a doubtful one scores differently from chip to chip."""

log = logging.getLogger(__name__)


def export_bundle(
    checkpoint: Checkpoint,
    dataset: Dataset,
    out: Path,
    precision: Precision,
    licence: str,
    tissue: Path | None = None,
) -> Manifest:
    """Write the FP16 graph and, if `precision` is int8, that one too; or nothing at all."""
    header, network = checkpoint.header, checkpoint.network()
    if dataset.classes != header.classes:
        raise RepFPNError(f"{dataset.root} has other classes than {', '.join(header.classes)}")
    bare = _unseen(read_tissue(tissue, network.input_size, dataset), header) if tissue else []
    with new_folder(out) as folder:
        validation = dataset.frames("val")
        models = {"fp16": export_graph(network, torch.float16)}
        if precision == "int8":
            frames = dataset.frames("train")
            spread = frames[:: max(1, len(frames) // CALIBRATION_FRAMES)][:CALIBRATION_FRAMES]
            pictures = (read_image(frame.path) for frame in spread)
            images = [Sample.of_labels(p, [], header.config.network).image for p in pictures]
            models["int8"] = quantise(export_graph(network, torch.float32), images)

        view = Scene(PROBE_SEED, network.input_size, PROBE_CLASSES).render(0)
        jpeg = cv2.imencode(".jpg", view.image, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
        folder.mkdir()
        (folder / bundle.PROBE).write_bytes(jpeg)

        predictions = predict(torch_detector(network, header.classes), validation)
        measured = {"checkpoint": _figures("checkpoint", predictions)}
        graphs: dict[Precision, Graph] = {}
        for name in (name for name in LARGEST_LOSS if name in models):
            if faults := violations(models[name]):
                raise RepFPNError(f"a Jetson would refuse the {name} graph: {'; '.join(faults)}")
            data = models[name].SerializeToString()
            backend = OpenVinoBackend(data, name)
            detector = Detector(backend, header.classes, FAINTEST_SCORE, stretch=network.stretch)
            measured[name] = _figures(name, rounded := predict(detector, validation))
            limit = LARGEST_LOSS[name]
            if (loss := accuracy_lost(predictions, rounded, limit)) > limit:
                raise RepFPNError(
                    f"the {name} graph loses {loss:.3f} mAP50:95, more than {limit:.3f}; "
                    "nothing was written"
                )
            (folder / bundle.GRAPHS[name]).write_bytes(data)
            expected = probe.record(backend, bundle.decode_probe(jpeg))
            graphs[name] = Graph(sha256=digest(data), probe=expected)

        # The last graph is the coarsest, and the one that a CPU runs.
        in_tissue = [*map(detector, by_other_cameras(bare))]
        confidence = choose_confidence(predictions, in_tissue)
        _report_found(predictions, in_tissue, confidence)
        anchors = network.head.buffers(recurse=False)
        manifest = Manifest(
            format_version=bundle.FORMAT_VERSION,
            name=out.resolve().name,
            classes=header.classes,
            input_size=network.input_size,
            stretch=network.stretch,
            confidence=confidence,
            overlap=DEFAULT_OVERLAP,
            tips=network.tips,
            licence=licence,
            provenance={
                "dataset": Path(header.dataset).name,
                "training_images": header.training_images,
                "tissue_images": header.tissue_images,
                "epochs": header.progress.epoch,
                "steps": header.progress.step,
                "config": header.config.model_dump(mode="json"),
                "left_out": header.left_out,
                "started_from": header.started_from,
                "anchors": [a for buffer in anchors for a in buffer.flatten().tolist()],
                "validation": measured,
            },
            probe_sha256=digest(jpeg),
            graphs=graphs,
        )
        (folder / bundle.MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
    return manifest


def accuracy_lost(exact: Predictions, rounded: Predictions, limit: float) -> float:
    """In mAP50:95, less what one box of a rare class loses by slipping below one IoU threshold.

    Mere rounding can cause that. It costs the class up to one tool's share of both recall and
    precision at one of ten thresholds; a class is rare if that alone would exceed `limit`.
    """
    counts = Counter(c for truth, _ in exact for c in truth.class_ids.tolist())
    before, after = (score(frames).every_class.by_class for frames in (exact, rounded))
    losses = {c: (before[c][1] - after[c][1]) / len(counts) for c in counts}
    slips = {c: 2 / (10 * count * len(counts)) for c, count in counts.items()}
    forgiven = [min(losses[c], slip) for c, slip in slips.items() if slip > limit]
    return sum(losses.values()) - max([0.0, *forgiven])


def _unseen(tissue: Tissue, header: Header) -> list[Pixels]:
    if str(tissue.folder) == header.tissue or tissue.fingerprint == header.tissue_fingerprint:
        raise InputError(
            f"the model was trained on the pictures in {tissue.folder}, so they cannot show its "
            "false detections: give --tissue others, or leave it out"
        )
    return tissue.pictures


def _report_found(predictions: Predictions, in_tissue: list[Detections], confidence: float) -> None:
    """A model can rank its candidates well, as mAP asks, and still report none of them."""
    hits, false = count_found(predictions, confidence)
    tools = sum(len(truth) for truth, _ in predictions)
    log.info("At %g it finds %d of %d tools there, and %d false", confidence, hits, tools, false)
    if in_tissue:
        alarms = sum(bool((found.scores >= confidence).any()) for found in in_tissue)
        log.info("It finds a tool in %.1f%% of the views of tissue", 100 * alarms / len(in_tissue))
    if hits < tools / 2:
        log.warning("This model misses most tools, under the status OK: keep it off a robot")


def _figures(name: str, predictions: Predictions) -> dict[str, float]:
    precision = score(predictions).every_class
    log.info(
        "%-10s mAP50 %.4f  mAP50:95 %.4f on validation", name, precision.map50, precision.map50_95
    )
    return {"mAP50": round(precision.map50, 4), "mAP50:95": round(precision.map50_95, 4)}
