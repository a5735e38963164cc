"""A rendered stereo endoscope scene with exact ground truth.

Lengths are metres in everything exported here, and millimetres inside the package. Points are in
the left optical frame: x right, y down, z away from the camera.
"""

from repfpn_detector.labels import Part

from .camera import Eye, StereoCamera
from .scene import Scene
from .view import ToolTruth, View

__all__ = ["Eye", "Part", "Scene", "StereoCamera", "ToolTruth", "View"]
