#!/bin/sh
# What the tests of hosting need besides a Docker engine: PostgreSQL's programs, and Docker Compose.
set -eu
cd "$(dirname "$0")/../.."

. scripts/debian.sh
install_missing "$postgresql"

if docker compose version >/dev/null 2>&1 || [ -x .cache/compose/bin/docker-compose ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install Docker's Compose plugin, or micromamba, with which this script can fetch it." >&2
    exit 1
fi
echo "Installing conda-forge's docker-compose in .cache/compose."
micromamba create --quiet --yes --prefix "$PWD/.cache/compose" --channel conda-forge docker-compose
