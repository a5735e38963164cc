"""Surgical tool detection: `Detector.load()(bgr_image)` gives `Detections`."""

from repfpn_detector.errors import RepFPNError
from repfpn_detector.inference.detections import Detections
from repfpn_detector.inference.detector import Detector

__all__ = ["Detections", "Detector", "RepFPNError"]
