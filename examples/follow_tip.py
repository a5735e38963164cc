"""Follow one tool, and print its tip in the dVRK's camera frame.

python examples/follow_tip.py
"""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from repfpn_msgs.msg import ToolTrack, ToolTrackArray


class Follower:
    """Takes the first tool that comes in from the left, and never any other."""

    def __init__(self):
        self.id = None

    def on_tools(self, message):
        usable = [t for t in message.tools if t.has_tip_3d and message.status == message.OK]
        if self.id is None:
            self.id = next((t.id for t in usable if t.entry_side == ToolTrack.LEFT), None)
        tool = next((t for t in usable if t.id == self.id), None)
        if tool is None:
            print("hold still:", message.detail or message.depth_detail or "not seen", flush=True)
            return
        # The optical frame has x right and y down; the dVRK's has x left and y up.
        x, y, z = -tool.tip_3d.x, -tool.tip_3d.y, tool.tip_3d.z
        print(f"tool {tool.id} at {x:.4f} {y:.4f} {z:.4f} m", flush=True)


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("follow_tip")
    node.create_subscription(ToolTrackArray, "tools", Follower().on_tools, 1)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
