"""The detector for one camera, with an optional bag to play into it."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from repfpn_detector.launching import ARGUMENTS, node_parameters, player_arguments
from repfpn_detector.transport import profile_environment

PACKAGE = "repfpn_detector"


def _fail_with_process(event, context):
    """A launch that went on without its detector or its bag would look as if all were well."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed with exit code {event.returncode}")


def _processes(context):
    arguments = {name: context.launch_configurations[name] for name in ARGUMENTS}
    shared = {
        "output": "screen",
        "additional_env": profile_environment(context.environment),
        "on_exit": _fail_with_process,
    }
    processes = [
        Node(
            package=PACKAGE,
            executable="detector",
            namespace=arguments["namespace"] or None,
            parameters=node_parameters(arguments),
            remappings=[("image_raw", arguments["image_topic"])],
            **shared,
        )
    ]
    if play := player_arguments(arguments):
        command = [ExecutableInPackage("repfpn", PACKAGE), *play]
        processes.append(ExecuteProcess(cmd=command, name="player", **shared))
    return processes


def generate_launch_description():
    """See `ros2 launch repfpn_detector orin.launch.py --show-args`."""
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_processes)])
