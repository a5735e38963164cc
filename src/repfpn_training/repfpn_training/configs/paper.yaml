# YOLOv7-RepFPN and its Focal-EIoU loss as published, on a schedule that suits a CPU.
# Every other setting, with its default, is in repfpn_training/config.py.
network:
  width: 0.5
  input_size: [320, 256]
loss:
  box: focal_eiou
schedule:
  epochs: 100
  stages:
    - {until: 0.33, size: [160, 128]}
    - {until: 0.62, size: [224, 192]}
