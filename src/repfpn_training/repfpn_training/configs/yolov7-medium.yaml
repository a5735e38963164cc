# YOLOv7 with three quarters of its channels, from the paper's Table 1.
network: {neck: pan, width: 0.75}
loss: {box: ciou}
schedule:
  stages:
    - {until: 0.33, size: [160, 128]}
    - {until: 0.62, size: [224, 192]}
