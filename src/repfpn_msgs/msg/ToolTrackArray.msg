# The tools in one frame, and whether the stream can be trusted. Act on `tools` only while
# `status` is OK: only then does an empty list mean that the model saw the picture and found no
# tool. It can still miss one.

# No frame has been answered lately. This is 0 so that a message never filled in is not OK.
uint8 STALE=0
uint8 OK=1
# The picture is black, white, covered or only text.
uint8 BLIND=2
# The camera keeps sending the same pixels.
uint8 FROZEN=3
# This frame was unreadable, the backend failed on it, or another camera, node or bag shares a topic.
uint8 FAULT=4

# The image's own header. When there is no image, the node's time and the last frame_id.
std_msgs/Header header

uint8 status
# The cause, for people to read; empty while OK.
string detail

# Those seen in this frame, in the order of `detections`, and then those that coast.
ToolTrack[] tools

# False if the model has no tips to give, whatever is in view.
bool finds_tips

# From the stereo node: why no tool of this frame can have a 3D tip; otherwise empty.
string depth_detail
