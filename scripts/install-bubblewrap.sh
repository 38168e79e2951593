#!/bin/sh
# Installs bubblewrap, the default sandbox on Linux, unless it is there already.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

has bwrap && exit 0

if [ "$(uname -s)" != Linux ]; then
    echo "Bubblewrap exists only on Linux. Here the sandbox is Docker: see docs/sandbox.md."
    exit 0
fi

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo. As root, run: $*" >&2
        exit 1
    fi
}

echo "Installing the system package bubblewrap, the sandbox in which checked code runs."
if has apt-get; then
    as_root apt-get update -qq || echo "Some package lists could not be updated. Trying with those at hand."
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends bubblewrap
elif has dnf; then
    as_root dnf install -y bubblewrap
elif has yum; then
    as_root yum install -y bubblewrap
elif has zypper; then
    as_root zypper --non-interactive install bubblewrap
elif has pacman; then
    as_root pacman -S --needed --noconfirm bubblewrap
elif has apk; then
    as_root apk add bubblewrap
else
    echo "No known package manager was found. Install the package bubblewrap yourself." >&2
    exit 1
fi
