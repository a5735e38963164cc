"""The node's entry in /diagnostics, and the warnings in its log."""

from __future__ import annotations

import socket
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from repfpn_detector.ros.camera import CameraInput
from repfpn_detector.ros.pipeline import Pipeline
from repfpn_detector.stream.health import Status
from repfpn_detector.transport import ADVICE

INTERVAL = 0.5
"""Seconds between messages that bring no news; a change is sent at once."""
DISCOVERY_TIME = 2.0
"""Seconds for which a camera that is not yet heard from gives no warning."""
LOG_INTERVAL = 10.0
CAUTION_SHOWN_FOR = 1.0


class Diagnostics:
    """Lives as long as the node, so that it can speak of an engine's build or a failed start."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._sent = ("", 0.0)
        self._logged: dict[str, float] = {}
        self._idle = DiagnosticStatus.WARN, "unconfigured"
        self._since = time.monotonic()

    def set_state(self, text: str, *, failed: bool = False) -> None:
        """What to say while the node is not active."""
        self._idle = (DiagnosticStatus.ERROR if failed else DiagnosticStatus.WARN), text
        self._since = time.monotonic()
        self.idle()

    def idle(self) -> None:
        self._publish(*self._idle, {})

    def active(self, pipeline: Pipeline, camera: CameraInput, fixed: Mapping[str, str]) -> None:
        now, health = time.monotonic(), pipeline.health
        with pipeline.lock:
            status, detail = health.verdict(now)
            fault, starved = health.recent_fault(now), health.is_starved(now)
            losing = health.is_losing_frames()
            values: dict[str, object] = {
                "status": status.name.lower(),
                **fixed,
                "image_topic": camera.description,
                "rate_hz": f"{health.rate(now):.1f}",
                "latency_ms": f"{1000 * health.latency():.1f}",
                "age_ms": "" if pipeline.stamp_age is None else f"{1000 * pipeline.stamp_age:.1f}",
                **asdict(health.counts),
            }
        level, text = DiagnosticStatus.OK, "ok"
        if status is not Status.OK:
            level, text = DiagnosticStatus.ERROR, f"{status.name.lower()}: {detail}"
            if starved:
                text += f"; {camera.explain_silence()}"
            if detail != fault and now - self._since > DISCOVERY_TIME:
                self._warn(text, now)
        elif fault:
            level, text = DiagnosticStatus.WARN, f"ok, after a fault: {fault}"
        caution, since = pipeline.caution
        if status is Status.OK and now - since < CAUTION_SHOWN_FOR:
            level, text = DiagnosticStatus.WARN, f"{text}; {caution}"
            if now - self._since > DISCOVERY_TIME:
                self._warn(caution, now)
        if losing and not starved:
            advice = f"gaps in the stamps show that frames are lost on the way: {ADVICE}"
            self._warn(advice, now)
            level, text = max(level, DiagnosticStatus.WARN), f"{text}; {advice}"
        self._publish(level, text, values)

    def _warn(self, text: str, now: float) -> None:
        self._logged = {t: at for t, at in self._logged.items() if now - at < LOG_INTERVAL}
        if text not in self._logged:
            self._logged[text] = now
            self._node.get_logger().warning(text)

    def _publish(self, level: bytes, text: str, values: Mapping[str, object]) -> None:
        now = time.monotonic()
        if text == self._sent[0] and now - self._sent[1] < INTERVAL:
            return
        self._sent = text, now
        entry = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: stream",
            message=text,
            hardware_id=socket.gethostname(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[entry]))
