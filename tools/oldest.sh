#!/usr/bin/env bash
# Builds and tests with the oldest version of each dependency that pyproject.toml allows.
# usage: tools/oldest.sh [pytest arguments]
set -euo pipefail
venv=$PWD/build/oldest

uv venv --quiet --clear --python "$(command -v python)" "$venv"
uv pip install --python "$venv" --resolution lowest-direct --requirements pyproject.toml \
  --all-extras --group build
export PATH=$venv/bin:$PATH
uv pip install --python "$venv" --no-deps --no-build-isolation --no-cache .
# Old libraries call what their own newer dependencies deprecate, and Spark leaves sockets open.
python -m pytest -W ignore::DeprecationWarning -W ignore::ResourceWarning "$@"
