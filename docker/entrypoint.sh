#!/usr/bin/env bash
# Run a command in the built workspace. Engines and logs go under a home of the user's own.
set -e
export HOME=/cache/$UID USER=${USER:-repfpn}
[[ -d $HOME ]] || mkdir -m 700 "$HOME"
# shellcheck source=tools/activate
source /opt/repfpn/tools/activate
export -f colcon
exec "$@"
