# The default model: small, quick in INT8, and it finds each tool's tip and axis.
# Every other setting, with its default, is in repfpn_training/config.py.
network:
  backbone: mobilenetv4
  width: 0.1875
  hidden: 0.375
  depth: 1
  int8_friendly: true
  head: decoupled
  input_size: [320, 256]
  stretch: 1.45
augmentation:
  zoom: [0.72, 1.4]
  aspect: 0.18
  rotation: 35
  paste: 0.6
  transplant: 0.15
  foreign: 0.35
  degrade: 0.12
  simulated: 0.08
  simulated_from: 0.2
  simulated_scenes: 1500
schedule:
  epochs: 150
  batch_size: 32
  learning_rate: 0.01
  pretrained_rate: 0.12
  weight_decay: 0.04
  validate_every: 4
