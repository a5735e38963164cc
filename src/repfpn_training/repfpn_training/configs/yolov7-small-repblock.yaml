# Half the channels and the RepFPN neck: the third row of the paper's Table 2.
network: {neck: repfpn, width: 0.5}
loss: {box: ciou}
schedule:
  stages:
    - {until: 0.33, size: [160, 128]}
    - {until: 0.62, size: [224, 192]}
