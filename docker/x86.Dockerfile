# Training and development on x86-64: ROS 2 Jazzy, TensorRT, torch and the test tools.
FROM nvcr.io/nvidia/tensorrt:26.03-py3

ENV ROS_DISTRO=jazzy
WORKDIR /opt/repfpn

COPY docker/install-ros.sh docker/
COPY src/repfpn_detector/package.xml src/repfpn_detector/
COPY src/repfpn_msgs/package.xml src/repfpn_msgs/
RUN docker/install-ros.sh src

COPY . .
RUN docker/install-repfpn.sh dev

ENTRYPOINT ["/opt/repfpn/docker/entrypoint.sh"]
CMD ["bash"]
