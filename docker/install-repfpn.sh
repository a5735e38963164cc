#!/usr/bin/env bash
# Run the set-up that make runs ($1: runtime or dev), and ready the result for any user ID.
set -euo pipefail
cd "$(dirname "$0")/.."

# NVIDIA's images pin versions for their own packages, which would conflict with the lock.
PIP_CONSTRAINT='' PIP_NO_CACHE_DIR=1 tools/setup "$1"

# Found, not imported: on a Jetson the import needs driver libraries that arrive only at run time.
.venv/bin/python -c 'import importlib.util as u; assert u.find_spec("tensorrt"), "no TensorRT"'

# The container's user cannot write a bytecode cache here. Some packages hold files that are not
# meant to compile.
.venv/bin/python -m compileall -qq -j 0 .venv/lib src || true

install -d -m 1777 /cache
