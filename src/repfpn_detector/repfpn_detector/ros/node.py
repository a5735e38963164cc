"""The lifecycle node `repfpn_detector`."""

from __future__ import annotations

import sys
import threading
from typing import Any, NamedTuple

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from repfpn_detector.allocator import keep_large_blocks, share_one_heap, starting_up
from repfpn_detector.errors import InputError, RepFPNError
from repfpn_detector.inference.bundle import Bundle
from repfpn_detector.inference.detector import Detector
from repfpn_detector.ros.camera import CameraInput
from repfpn_detector.ros.diagnostics import Diagnostics
from repfpn_detector.ros.outputs import Outputs
from repfpn_detector.ros.parameters import AT_CONFIGURE, Settings, declare, launch_overrides
from repfpn_detector.ros.pipeline import Pipeline
from repfpn_detector.ros.rivals import Rivals
from repfpn_detector.ros.session import ros_session
from repfpn_detector.tracking.numbering import lasting_ids
from repfpn_detector.tracking.tracker import Tracker
from repfpn_detector.transport import NODE_PROFILE

TICK = 0.1
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class _Configured(NamedTuple):
    bundle: Bundle
    detector: Detector
    outputs: Outputs


class _Active(NamedTuple):
    pipeline: Pipeline
    camera: CameraInput


class DetectorNode(LifecycleNode):
    """Configure loads and checks the model; activate subscribes to the camera."""

    NAME, TOPIC = "repfpn_detector", "image_raw"
    SETTINGS: type[Settings] = Settings
    OUTPUTS: type[Outputs] = Outputs
    PIPELINE: type[Pipeline] = Pipeline

    def __init__(self, stop: threading.Event, **options: Any) -> None:
        super().__init__(self.NAME, **options)
        self.settings = declare(self, self.SETTINGS)
        self._stop = stop
        self._configured: _Configured | None = None
        self._active: _Active | None = None
        self._backend_hangs = False
        stream = f"{self.context.get_domain_id()} {self.resolve_topic_name('tools')}"
        self._tracker = Tracker(lasting_ids(stream))
        self._diagnostics = Diagnostics(self)
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._on_change_state
        self._rivals = Rivals(self, self._on_rival)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_service(Trigger, "~/reset", self._on_reset)
        # Steady time: the watchdog has to run even when simulated time stands still.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_configure(self, _: Any) -> Any:
        settings, detector = self.settings, None
        try:
            bundle = Bundle.open(settings.model)
            detector = Detector.load(
                bundle, backend=settings.backend, precision=settings.precision, report=self._report
            )
            detector.limit_classes(settings.mounted)
            outputs = self.OUTPUTS(self, detector)
        except Exception as error:  # noqa: BLE001 - rclpy would swallow it without a word.
            if detector:
                detector.close()
            self.get_logger().error(f"Cannot start: {error}")
            self._diagnostics.set_state(f"cannot start: {error}", failed=True)
            return FAILURE
        self._configured = _Configured(bundle, detector, outputs)
        self._apply(settings)
        self._diagnostics.set_state("inactive")
        return SUCCESS

    def on_activate(self, _: Any) -> Any:
        assert self._configured
        if self._backend_hangs:
            self.get_logger().error("The backend hung: clean up and configure before activating")
            return FAILURE
        _, detector, outputs = self._configured
        self._tracker.reset()
        pipeline = self.PIPELINE(self, detector, outputs, self._tracker)
        pipeline.apply(self.settings)
        pipeline.doubt(*self._rivals.last)
        self._diagnostics.set_state("starting")
        camera = CameraInput(self, self.TOPIC, pipeline.take, pipeline.on_mixing)
        self._active = _Active(pipeline, camera)
        return SUCCESS

    def on_deactivate(self, _: Any) -> Any:
        if self._active:
            self._rivals.withdraw()
            self._active.camera.close()
            self._backend_hangs = not self._active.pipeline.stop()
            self._active = None
        self._diagnostics.set_state("inactive")
        return SUCCESS

    def on_cleanup(self, _: Any) -> Any:
        if self._configured:
            self._configured.outputs.close()
            if not self._backend_hangs:
                self._configured.detector.close()
        self._configured, self._backend_hangs = None, False
        self._diagnostics.set_state("unconfigured")
        return SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    on_error = on_shutdown

    def _report(self, news: str) -> None:
        if self._stop.is_set():
            raise RepFPNError("interrupted")
        self.get_logger().info(news)
        self._diagnostics.set_state(news)

    def _tick(self) -> None:
        if not (self._active and self._configured):
            self._diagnostics.idle()
            return
        (pipeline, camera), (bundle, detector, outputs) = self._active, self._configured
        pipeline.count_lost(camera.follow())
        pipeline.beat()
        self._rivals.claim(outputs.has_sent)
        fixed = {"model": bundle.manifest.name, "backend": detector.backend.description}
        self._diagnostics.active(pipeline, camera, fixed)

    def _on_change_state(self, request: Any, response: Any) -> Any:
        """Over an id that the present state does not allow, rclpy would end the process."""
        allowed = [transition[0] for transition in self._state_machine.available_transitions]
        if request.transition.label or request.transition.id in allowed:
            return self._change_state(request, response)
        response.success = False
        return response

    def _on_rival(self) -> None:
        if self._active:
            self._active.pipeline.doubt(*self._rivals.last)

    def _on_reset(self, _: Any, response: Any) -> Any:
        if self._active:
            self._active.pipeline.reset()
        response.success, response.message = True, "every tool will get a new id"
        return response

    def _on_parameters(self, parameters: list[Any]) -> Any:
        values = {p.name: p.value for p in parameters if p.name in self.SETTINGS.model_fields}
        try:
            if unset := [name for name, value in values.items() if value is None]:
                raise InputError(f'{unset[0]} cannot be unset; an empty list is written [""]')
            settings = self.settings.changed(values)
            for name in AT_CONFIGURE:
                if self._configured and getattr(settings, name, 0) != getattr(
                    self.settings, name, 0
                ):
                    raise InputError(f"{name} is read at configure: deactivate and clean up first")
            self._apply(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, settings: Settings) -> None:
        if self._configured:
            bundle, detector, outputs = self._configured
            detector.limit_classes(settings.mounted)
            detector.confidence = settings.confidence or bundle.manifest.confidence
            detector.overlap = settings.overlap or bundle.manifest.overlap
            outputs.announce(bundle)
        if self._active:
            self._active.pipeline.apply(settings)
        self.settings = settings


def main(kind: type[DetectorNode] = DetectorNode) -> None:
    """The `detector` executable. It exits with an error if it cannot start by itself."""
    keep_large_blocks()
    share_one_heap()
    try:
        with ros_session(profile=NODE_PROFILE) as stop:
            failed = _spin(kind(stop, parameter_overrides=launch_overrides()), stop)
    except (RepFPNError, ParameterException) as error:
        sys.exit(f"error: {error}")
    sys.exit(int(failed))


def _spin(node: DetectorNode, stop: threading.Event) -> bool:
    """Run until `stop`; True if the node failed to start."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    with starting_up():
        failed = node.settings.autostart and not (
            node.trigger_configure() == SUCCESS and node.trigger_activate() == SUCCESS
        )
    while not (failed or stop.is_set()):
        executor.spin_once(TICK)
    node.on_shutdown(None)
    executor.shutdown()
    node.destroy_node()
    return failed and not stop.is_set()


if __name__ == "__main__":
    main()
