# One tool, at the frame that the enclosing ToolTrackArray's header names.
# 2D values are in pixels of the source image: x right, y down, pixel edges at integers.

uint8 LEFT=1
uint8 RIGHT=2
uint8 TOP=3
uint8 BOTTOM=4

# The class, voted over the last seconds: its index and name, as on label_info. The score, from 0
# to 1, is the mean over the same time.
uint16 class_id
string class_name
float64 score

# Around the whole visible instrument.
vision_msgs/BoundingBox2D box

# The same as Detection2D.id; 0 only when tracking is off. It is not given again after a restart,
# if the node keeps its ~/.cache/repfpn/ids.
uint32 id

# False while coasting, for at most 0.6 s: the tool was not seen in this frame, so its box is the
# last one seen and its tip is a prediction.
bool measured

# The side of the picture through which the tool comes in: one of the constants above.
uint8 entry_side

# False if the jaws are out of view or the model finds no tips. The next five are then zero.
bool has_tip
# The middle of the jaws, filtered.
vision_msgs/Point2D tip
# The unit vector from the shaft towards the tip.
vision_msgs/Point2D axis
# Pixels a second, by the images' stamps.
vision_msgs/Point2D tip_velocity
# Row-major 2x2, in pixels squared and in (pixels a second) squared.
float64[4] tip_covariance
float64[4] velocity_covariance

# True only from the stereo node, with the status OK, for jaws that both eyes see in this frame.
bool has_tip_3d
# Metres in the left camera's optical frame (x right, y down, z away), at the header's stamp.
geometry_msgs/Point tip_3d
# Row-major 3x3, in metres squared.
float64[9] tip_3d_covariance
