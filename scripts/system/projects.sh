#!/bin/sh
# What the test of the documented `services:` recipes needs: the programs of PostgreSQL and Redis.
set -eu

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

wanted=
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || wanted=" postgresql"
command -v redis-server >/dev/null || wanted="$wanted redis-server"
[ -n "$wanted" ] || exit 0

echo "Installing Debian packages:$wanted"
$sudo apt-get update -qq || echo "Some package lists could not be updated. Trying with those at hand."
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted >/dev/null
