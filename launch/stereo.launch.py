"""The detector for a stereo endoscope, with 3D tips, and an optional bag to play into it."""

from repfpn_detector.launching import STEREO_ARGUMENTS, stereo_remappings
from repfpn_detector.ros.launch_description import describe


def generate_launch_description():
    """See `ros2 launch repfpn_detector stereo.launch.py --show-args`."""
    return describe("stereo", STEREO_ARGUMENTS, stereo_remappings)
