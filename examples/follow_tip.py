"""Follow one tool, and print its tip in the dVRK's camera frame.

python examples/follow_tip.py
"""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from repfpn_msgs.msg import ToolTrack, ToolTrackArray

TIMEOUT = 1.0
"""Seconds without a message, as when the node has died. Keep it above the node's `stale_after`."""


class Follower:
    """Takes the first tool that comes in from the left, and never any other."""

    def __init__(self, node):
        self.id = None
        self.silence = node.create_timer(TIMEOUT, lambda: hold_still("no message comes"))
        node.create_subscription(ToolTrackArray, "tools", self.on_tools, 1)

    def on_tools(self, message):
        self.silence.reset()
        # Without tracking every id is 0, which names no tool.
        usable = [
            t for t in message.tools if t.id and t.has_tip_3d and message.status == message.OK
        ]
        if self.id is None:
            self.id = next((t.id for t in usable if t.entry_side == ToolTrack.LEFT), None)
        tool = next((t for t in usable if t.id == self.id), None)
        if tool is None:
            hold_still(message.detail or message.depth_detail or "not seen")
            return
        # The optical frame has x right and y down; the dVRK's has x left and y up.
        x, y, z = -tool.tip_3d.x, -tool.tip_3d.y, tool.tip_3d.z
        print(f"tool {tool.id} at {x:.4f} {y:.4f} {z:.4f} m", flush=True)


def hold_still(cause):
    print("hold still:", cause, flush=True)


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("follow_tip")
    Follower(node)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
