# The detector on JetPack 7.2: ROS 2 Jazzy, CUDA 13. The base's -igpu tags do not run there.
FROM nvcr.io/nvidia/tensorrt:26.03-py3

ENV ROS_DISTRO=jazzy
WORKDIR /opt/repfpn

COPY docker/install-ros.sh docker/
COPY src/repfpn_detector/package.xml src/repfpn_detector/
COPY src/repfpn_msgs/package.xml src/repfpn_msgs/
RUN docker/install-ros.sh src

COPY . .
RUN docker/install-repfpn.sh runtime

ENTRYPOINT ["/opt/repfpn/docker/entrypoint.sh"]
CMD ["ros2", "launch", "repfpn_detector", "orin.launch.py"]
