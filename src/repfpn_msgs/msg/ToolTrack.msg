# One tool, as seen in the frame that the enclosing ToolTrackArray's header names.

# The likeliest class: its index and name, as on label_info, and its score from 0 to 1.
uint16 class_id
string class_name
float64 score

# In pixels of the source image: x right, y down, pixel edges at integers.
vision_msgs/BoundingBox2D box
