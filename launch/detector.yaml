# Every parameter of the detector, at its default. Copy this file, edit it and pass it as
#   ros2 launch repfpn_detector orin.launch.py params_file:=my_detector.yaml
/**:
  ros__parameters:
    # Read when the node is configured.
    model: endovis17        # a bundle's folder or a shipped bundle's name
    backend: auto           # auto, tensorrt or openvino
    precision: auto         # auto, fp16 or int8
    autostart: true         # false leaves the transitions to a lifecycle manager

    # These can also change while the node runs, with `ros2 param set`.
    confidence: 0.0         # 0 to 1: the least score to report; 0 takes the model's own
    overlap: 0.0            # 0 to 1: the IoU above which boxes are one tool; 0 takes the model's
    classes: [""]           # the mounted instruments, such as [bipolar_forceps, vessel_sealer]
    track: true             # follow tools from frame to frame
    stale_after: 0.75       # 0.05 to 60 seconds without an answer before the status is stale
