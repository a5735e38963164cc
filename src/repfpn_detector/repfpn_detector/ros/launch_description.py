"""What both launch files start: one node, and a bag to play into it if one is named."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from repfpn_detector.launching import node_parameters, player_arguments

PACKAGE = "repfpn_detector"


def describe(
    executable: str,
    declared: Mapping[str, tuple[str, str]],
    remappings: Callable[[Mapping[str, str]], list[tuple[str, str]]],
) -> Any:
    """`declared` holds each argument's default and description."""

    def processes(context: Any) -> list[Any]:
        arguments = {name: context.launch_configurations[name] for name in declared}
        shared = {"output": "screen", "on_exit": _fail_with_process}
        node = Node(
            package=PACKAGE,
            executable=executable,
            namespace=arguments["namespace"] or None,
            parameters=node_parameters(arguments),
            remappings=remappings(arguments),
            **shared,
        )
        if not (play := player_arguments(arguments)):
            return [node]
        command = [ExecutableInPackage("repfpn", PACKAGE), *play]
        return [node, ExecuteProcess(cmd=command, name="player", **shared)]

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=processes)])


def _fail_with_process(event: Any, context: Any) -> None:
    """A launch that went on without its node or its bag would look as if all were well."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed with exit code {event.returncode}")
