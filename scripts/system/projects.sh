#!/bin/sh
# What the test of the documented `services:` recipes needs: the programs of PostgreSQL and Redis.
set -eu
cd "$(dirname "$0")/../.."

. scripts/debian.sh
install_missing "$postgresql" redis-server:redis-server
