# The detector on JetPack 6.1 or 6.2: ROS 2 Humble, CUDA 12.6, TensorRT 10.3.
FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0

ENV ROS_DISTRO=humble
WORKDIR /opt/repfpn

COPY docker/install-ros.sh docker/
COPY src/repfpn_detector/package.xml src/repfpn_detector/
COPY src/repfpn_msgs/package.xml src/repfpn_msgs/
RUN docker/install-ros.sh src

COPY . .
RUN docker/install-repfpn.sh runtime

ENTRYPOINT ["/opt/repfpn/docker/entrypoint.sh"]
CMD ["ros2", "launch", "repfpn_detector", "orin.launch.py"]
