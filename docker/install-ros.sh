#!/usr/bin/env bash
# Install ROS 2 $ROS_DISTRO on an Ubuntu image, with what the package.xml files under $1 ask for.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

apt-get update
apt-get install -y --no-install-recommends ca-certificates curl

keyring=/usr/share/keyrings/ros-archive-keyring.gpg
codename=$(sed -n 's/^UBUNTU_CODENAME=//p' /etc/os-release)
curl -fsSL https://raw.githubusercontent.com/ros/rosdistro/master/ros.key -o "$keyring"
echo "deb [signed-by=$keyring] http://packages.ros.org/ros2/ubuntu $codename main" \
    >/etc/apt/sources.list.d/ros2.list

apt-get update
apt-get install -y --no-install-recommends build-essential python3-colcon-common-extensions \
    python3-dev python3-rosdep python3-venv "ros-$ROS_DISTRO-ros-base"

rosdep init
rosdep update --rosdistro "$ROS_DISTRO"
rosdep install -y --from-paths "$1" --ignore-src --rosdistro "$ROS_DISTRO" \
    -t buildtool -t build -t build_export -t exec
rm -rf /var/lib/apt/lists/*
