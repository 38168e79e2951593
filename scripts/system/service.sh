#!/bin/sh
# What the tests of hosting need besides a Docker engine: PostgreSQL's programs, and Docker Compose.
set -eu
cd "$(dirname "$0")/../.."

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

if ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    echo "Installing the Debian package postgresql."
    $sudo apt-get update -qq || echo "Some package lists could not be updated. Trying with those at hand."
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql >/dev/null
fi

if docker compose version >/dev/null 2>&1 || [ -x .cache/compose/bin/docker-compose ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install Docker's Compose plugin, or micromamba, with which this script can fetch it." >&2
    exit 1
fi
echo "Installing conda-forge's docker-compose in .cache/compose."
micromamba create --quiet --yes --prefix "$PWD/.cache/compose" --channel conda-forge docker-compose
