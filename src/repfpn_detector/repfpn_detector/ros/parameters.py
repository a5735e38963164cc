"""The node's parameters: types, ranges, defaults and descriptions, in one place."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor

from repfpn_detector.choices import ANY_CASE
from repfpn_detector.errors import InputError, describe
from repfpn_detector.inference.backends.choice import BackendName, PrecisionName
from repfpn_detector.inference.bundle import DEFAULT_MODEL

AT_CONFIGURE = ("model", "backend", "precision", "slots")
"""These can change only while the node is unconfigured."""


class Settings(BaseModel):
    """The values in force."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    model: str = Field(
        default=DEFAULT_MODEL, description="A bundle's folder or a shipped bundle's name."
    )
    backend: Annotated[BackendName, ANY_CASE] = Field(
        default="auto",
        description="auto, tensorrt or openvino; auto takes TensorRT on an NVIDIA GPU.",
    )
    precision: Annotated[PrecisionName, ANY_CASE] = Field(
        default="auto",
        description="auto, fp16 or int8; auto is fp16 on a GPU and int8 on a CPU.",
    )
    autostart: bool = Field(
        default=True, description="Configure and activate without a lifecycle manager."
    )
    confidence: float = Field(
        default=0.0, ge=0, le=1, description="The least score to report; 0 takes the model's own."
    )
    overlap: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="The IoU above which boxes are one tool; 0 takes the model's.",
    )
    classes: list[str] = Field(
        default=[""], description='The only names that tools may be given; [""] allows all.'
    )
    track: bool = Field(default=True, description="Follow tools from frame to frame.")
    stale_after: float = Field(
        default=0.75,
        ge=0.05,
        le=60,
        description="Seconds without an answer before the status is stale.",
    )

    @field_validator("classes", "slots", mode="before", check_fields=False)
    @classmethod
    def _as_list(cls, value: object) -> object:
        """ROS has no type for an empty list, so it arrives unset or as some other array."""
        if isinstance(value, str):
            return value.split(",")
        return list(value or ()) if isinstance(value, Iterable | None) else value

    @property
    def mounted(self) -> list[str]:
        return [name.strip() for name in self.classes if name.strip()]

    def changed(self, values: dict[str, Any]) -> Settings:
        try:
            return self.model_validate(self.model_dump() | values)
        except ValidationError as error:
            raise InputError(describe(error)) from None


class StereoSettings(Settings):
    slots: list[str] = Field(
        default=["left", "right"], description="Sides of entry or classes: a tips topic for each."
    )
    images: Annotated[Literal["auto", "raw", "rectified"], ANY_CASE] = Field(
        default="auto",
        description="auto takes topics named image_rect as rectified, others as raw.",
    )
    max_skew: float = Field(
        default=0.02, ge=0, le=0.1, description="Seconds by which the eyes' stamps may differ."
    )


def declare(node: Any, kind: type[Settings]) -> Settings:
    """Declare every parameter, and give the values that the node was started with."""
    values = {}
    for name, field in kind.model_fields.items():
        # The types are checked here rather than by rclpy, which would refuse 1 for 1.0.
        descriptor = ParameterDescriptor(
            description=field.description, dynamic_typing=True, read_only=name == "autostart"
        )
        limits = kind.model_json_schema()["properties"][name]
        if "maximum" in limits:
            low, high = float(limits["minimum"]), float(limits["maximum"])
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        values[name] = node.declare_parameter(name, field.default, descriptor).value
    # Not an error, since one file may serve several nodes. rclpy has no public list of these.
    if unknown := [name for name in node._parameter_overrides if not node.has_parameter(name)]:
        node.get_logger().warning(
            f"Ignoring the parameters {', '.join(unknown)}; this node has {', '.join(values)}"
        )
    for option, path in pairwise(sys.argv):
        if option == "--params-file":
            _warn_if_unheeded(node, Path(path), values)
    return kind().changed(values)


def _warn_if_unheeded(node: Any, path: Path, names: Iterable[str]) -> None:
    """ROS passes over a section with another node's name, or with ours but no namespace."""
    keys = set(re.findall(r"(\w+) *:", re.sub("#.*", "", path.read_text("utf-8", "replace"))))
    written = keys.intersection(names)
    if written and written.isdisjoint(node._parameter_overrides):
        node.get_logger().warning(
            f"Ignoring {path}: it sets {', '.join(sorted(written))}, but not under /** or "
            f"{node.get_fully_qualified_name()}"
        )
