"""From pixels to detections. Nothing here knows of ROS or of files other than bundles."""
