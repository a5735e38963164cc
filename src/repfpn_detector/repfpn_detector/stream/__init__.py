"""Keeping up with a live camera and judging what it sends, with no ROS involved."""
