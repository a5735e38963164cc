"""An evaluation as one HTML file that needs no other."""

from __future__ import annotations

from base64 import b64encode

import cv2
import jinja2
import numpy as np

from repfpn_training.data.census import tile
from repfpn_training.evaluation.summary import MISSED_TIP, Summary

WORST_FRAMES = 12
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
TIP_RANGE = 0.1
"""The largest tip error on the plot, as a share of the image's width."""


def html_report(summary: Summary, title: str) -> str:
    worst = []
    for outcome, found, mistakes in summary.worst(WORST_FRAMES):
        jpeg = b""
        if (image := outcome.picture()) is not None:
            sides = {"truth": outcome.truth, "prediction": found}
            pair = [tile(image, tools, summary.classes, side) for side, tools in sides.items()]
            jpeg = cv2.imencode(".jpg", np.hstack(pair))[1].tobytes()
        worst.append((f"{outcome.video} {outcome.name}: {mistakes}", b64encode(jpeg).decode()))
    errors = summary.tip_errors
    limits = np.linspace(0, TIP_RANGE, 101)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template("report.html").render(
        title=title,
        summary=summary,
        ways={way.replace("_", " "): value for way, value in vars(summary.scores).items()},
        colours=COLOURS,
        worst=worst,
        tips=len(errors)
        and {
            "median": np.median(errors),
            "missed": (errors >= MISSED_TIP).sum(),
            "curve": (errors <= limits[:, None]).mean(axis=1).tolist(),
            "range": 100 * TIP_RANGE,
        },
    )
