"""The `repfpn-train` command. Subcommands import torch only if they need it."""

from __future__ import annotations

import json
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from repfpn_detector import Detector
from repfpn_detector.allocator import keep_large_blocks
from repfpn_detector.commands import Backend, Precision, new_app, run
from repfpn_detector.errors import InputError
from repfpn_detector.inference.bundle import Bundle
from repfpn_detector.inference.bundle import Precision as GraphPrecision
from repfpn_training.config import load_config
from repfpn_training.data.dataset import Split, open_dataset

app = new_app("Train, score and export a surgical tool detector.")

RUNS = Path("runs")
ENDOVIS_LICENCE = "CC BY-NC 4.0, as EndoVis 2017 is: non-commercial use only"

DatasetPath = Annotated[Path, typer.Argument(help="A folder of EndoVis 2017 cases, or one case.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


@app.command()
def data(dataset: DatasetPath, as_json: AsJson = False) -> None:
    """Read every frame and mask, and print the counts by class and split."""
    census = open_dataset(dataset).census()
    if as_json:
        typer.echo(json.dumps(census))
        return
    columns = {**census["splits"], "all": census}
    rows = {"": list(columns), "images": [column["images"] for column in columns.values()]}
    rows |= {name: [c["boxes"][name] for c in columns.values()] for name in census["boxes"]}
    for name, cells in rows.items():
        typer.echo(f"{name:26}" + "".join(f"{cell:>8}" for cell in cells))


@app.command()
def fit(
    dataset: DatasetPath,
    config: Annotated[
        str | None, typer.Option(help="A shipped config's name or a YAML file; by default paper.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder; by default a new one under runs/.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Instead of the config's.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Fit the whole schedule into this time.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or else the latest.")
    ] = False,
) -> None:
    """Train a network, keeping the last epoch and the best one on validation."""
    from repfpn_training.training.run import BEST, LAST, Run

    if epochs and minutes:
        raise InputError("give --epochs or --minutes, not both")
    name = config or "paper"
    wanted = load_config(name).lasting(epochs, minutes)
    frames = open_dataset(dataset)
    if resume:
        latest = max(RUNS.glob(f"*/{LAST}"), key=lambda path: path.stat().st_mtime, default=None)
        folder = out or (latest and latest.parent)
        if not folder:
            raise InputError(f"there is no run to resume under {RUNS}/: name its folder with --out")
        training = Run.resume(frames, folder)
        if (wanted if config else training.config.lasting(epochs, minutes)) != training.config:
            raise InputError(f"{folder} was started with other settings: give only --resume")
    else:
        numbered = (RUNS / f"{Path(name).stem}-{number}" for number in count(1))
        folder = out or next(path for path in numbered if not path.exists())
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is in use: add --resume, or choose another --out")
        folder.mkdir(parents=True, exist_ok=True)
        training = Run(frames, wanted, folder)
    training.fit()
    progress = training.header.progress
    typer.echo(f"Best: epoch {progress.best_epoch}, in {folder / BEST}")


@app.command("eval")
def evaluate(
    model: Annotated[
        str, typer.Argument(help="A checkpoint, a bundle's folder or a shipped bundle's name.")
    ],
    dataset: DatasetPath,
    split: Annotated[
        Split | None, typer.Option(help="By default val, or test if there is nothing else.")
    ] = None,
    backend: Backend = "auto",
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Print COCO mAP for every class, the top class and any class."""
    from repfpn_detector.scoring import FAINTEST_SCORE, score
    from repfpn_training.evaluation import predict, report, report_table

    labelled = open_dataset(dataset)
    split = split or ("val" if labelled.splits["val"] else "test")
    frames = labelled.frames(split)
    if Path(model).is_file() or model.endswith(".safetensors"):
        from repfpn_training.checkpoint import Checkpoint
        from repfpn_training.torch_backend import TorchBackend

        checkpoint = Checkpoint.load(Path(model))
        network = TorchBackend(checkpoint.network().fused())
        detector = Detector(network, checkpoint.header.classes, FAINTEST_SCORE)
    else:
        detector = Detector.load(model, backend=backend, precision=precision)
    if detector.classes != labelled.classes:
        raise InputError(f"{model} has other classes than {dataset}: {', '.join(detector.classes)}")
    scores = score(predict(detector, frames))
    if as_json:
        summary = {"split": split, "images": len(frames), **report(scores, labelled.classes)}
        typer.echo(json.dumps(summary))
    else:
        typer.echo(f"{len(frames)} frames of the split {split}; {detector.backend.description}\n")
        typer.echo(report_table(scores, labelled.classes))


@app.command()
def export(
    checkpoint: Path,
    out: Annotated[Path, typer.Argument(help="The bundle's folder, which must be new.")],
    precision: Annotated[
        GraphPrecision,
        typer.Option(case_sensitive=False, help="int8 adds a quantised graph to the FP16 one."),
    ] = "fp16",
    engine: Annotated[
        bool, typer.Option("--engine", help="Also build the TensorRT engine for this machine.")
    ] = False,
    dataset: Annotated[
        Path | None, typer.Option(help="To validate and calibrate on; by default the run's.")
    ] = None,
    licence: Annotated[str, typer.Option(help="Of the weights.")] = ENDOVIS_LICENCE,
) -> None:
    """Write a bundle, after checking on validation that it scores as the checkpoint does."""
    from repfpn_detector.inference.backends.choice import prepare_engine
    from repfpn_training.checkpoint import Checkpoint
    from repfpn_training.export.bundling import export_bundle

    saved = Checkpoint.load(checkpoint)
    root = dataset or Path(saved.header.dataset)
    if not root.exists():
        raise InputError(f"the export is checked on {root}, which is missing: give --dataset")
    manifest = export_bundle(saved, open_dataset(root), out, precision, licence)
    typer.echo(f"Wrote {out}, with a default confidence of {manifest.confidence}")
    if engine:
        typer.echo(prepare_engine(Bundle.open(out), precision))


def main() -> None:
    """The console script."""
    keep_large_blocks(2000)
    run(app)


if __name__ == "__main__":
    main()
