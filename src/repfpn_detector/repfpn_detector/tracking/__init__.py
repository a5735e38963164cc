"""Following tools from frame to frame, and from one eye to the other. No ROS is involved."""
