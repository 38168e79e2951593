#!/bin/sh
# What the tests of the set-up page and of the GitHub client need: Chromium, and an independent emulator of GitHub.
set -eu
cd "$(dirname "$0")/../.."

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

wanted=
for need in chromium:chromium node:nodejs npm:npm; do
    command -v "${need%:*}" >/dev/null || wanted="$wanted ${need#*:}"
done
if [ -n "$wanted" ]; then
    echo "Installing Debian packages:$wanted"
    $sudo apt-get update -qq || echo "Some package lists could not be updated. Trying with those at hand."
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted >/dev/null
fi

# Keep the pin: from 1.0 on, this name belongs to an unrelated package.
emulator=emulate@0.12.2
[ -d .cache/emulator/node_modules/emulate ] && exit 0
echo "Installing the npm package $emulator in .cache/emulator."
npm install --prefix .cache/emulator --silent --no-audit --no-fund --no-save --ignore-scripts $emulator
