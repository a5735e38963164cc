# Half the channels and Focal-EIoU: the fourth row of the paper's Table 2.
network: {neck: pan, width: 0.5}
loss: {box: focal_eiou}
schedule:
  stages:
    - {until: 0.33, size: [160, 128]}
    - {until: 0.62, size: [224, 192]}
