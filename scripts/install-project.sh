#!/usr/bin/env bash
# Installs Maker-Checker and its development tools into .venv, at the versions in constraints.txt.
set -euo pipefail
cd "$(dirname "$0")/.."

find_python() {
  for python in ${PYTHON:-} python3 python3.11 python3.12 python3.13 python3.14; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  echo "Python 3.11 or later is needed. Install it, or name it: make PYTHON=/path/to/python" >&2
  return 1
}

# Debian and Ubuntu ship Python without the part that makes virtual environments.
install_venv_module() {
  local package as_root=()
  package=$("$1" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing $package with apt-get, since $1 cannot make a virtual environment without it."
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq "$package"
}

if [ ! -x .venv/bin/uv ]; then
  python=$(find_python)
  "$python" -c 'import ensurepip' 2>/dev/null || install_venv_module "$python"
  echo "Making the virtual environment .venv with $python, and installing uv into it."
  "$python" -m venv --clear .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
fi

# uv does not read pip's settings, and a company's mirror is usually named there.
index=${PIP_INDEX_URL:-$(.venv/bin/python -m pip config get global.index-url 2>/dev/null || true)}
[ -z "$index" ] || export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$index}

echo "Installing Maker-Checker, its dependencies and its test tools into .venv."
.venv/bin/uv pip install --quiet --python .venv/bin/python --constraint constraints.txt --editable '.[model]' --group dev
