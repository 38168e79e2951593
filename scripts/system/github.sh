#!/bin/sh
# What the tests of the set-up page and of the GitHub client need: Chromium, and an independent emulator of GitHub.
set -eu
cd "$(dirname "$0")/../.."

. scripts/debian.sh
install_missing chromium:chromium node:nodejs npm:npm

# Keep the pin: from 1.0 on, this name belongs to an unrelated package.
emulator=emulate@0.12.2
[ -d .cache/emulator/node_modules/emulate ] && exit 0
echo "Installing the npm package $emulator in .cache/emulator."
npm install --prefix .cache/emulator --silent --no-audit --no-fund --no-save --ignore-scripts $emulator
