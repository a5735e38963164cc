# A da Vinci Research Kit whose video is published under /jhu_daVinci. Use your own rig's name:
#   ros2 launch repfpn_detector stereo.launch.py params_file:=dvrk.yaml \
#     left:=/jhu_daVinci/left/image_raw right:=/jhu_daVinci/right/image_raw
# Every parameter of detector.yaml can be set here too.
/**:
  ros__parameters:
    slots: [left, right]  # tips/left and tips/right: sides of entry, or classes
    images: auto          # the dVRK's image_raw is raw, and image_proc's image_rect is rectified
    max_skew: 0.02        # seconds; its eyes are up to 17 ms apart at 30 Hz
