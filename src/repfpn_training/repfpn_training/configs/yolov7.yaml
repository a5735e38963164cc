# YOLOv7: the paper's baseline, and the first row of its Table 2.
network: {neck: pan, width: 1.0}
loss: {box: ciou}
schedule:
  stages:
    - {until: 0.33, size: [160, 128]}
    - {until: 0.62, size: [224, 192]}
