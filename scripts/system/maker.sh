#!/bin/sh
# What the tests of the Maker need: Node.js 22.19 or later. Maker-Checker installs Pi itself, into .cache/maker.
set -eu
cd "$(dirname "$0")/../.."
PATH="$PWD/.cache/node/bin:$PATH"

recent='const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 100 + minor < 2219 ? 1 : 0)'
if command -v npm >/dev/null && node -e "$recent"; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install Node.js 22.19 or later, or micromamba, with which this script can fetch it." >&2
    exit 1
fi
echo "Installing conda-forge's nodejs 22 in .cache/node."
micromamba create --quiet --yes --prefix "$PWD/.cache/node" --channel conda-forge "nodejs>=22.19,<23"
