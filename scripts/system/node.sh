#!/bin/sh
# What the tests of JavaScript projects need: Node.js 20 or later with npm, and the test runners that are recorded.
set -eu
cd "$(dirname "$0")/../.."
PATH="$PWD/.cache/node/bin:$PATH"

if ! command -v npm >/dev/null || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
    if ! command -v micromamba >/dev/null; then
        echo "Install Node.js 20 or later, or micromamba, with which this script can fetch it." >&2
        exit 1
    fi
    echo "Installing conda-forge's nodejs 22 in .cache/node."
    micromamba create --quiet --yes --prefix "$PWD/.cache/node" --channel conda-forge nodejs=22
fi

if [ ! -f .cache/node-tools/node_modules/drizzle-kit/package.json ]; then
    echo "Installing five test runners, TypeScript, three linters, three web frameworks and Drizzle in .cache/node-tools."
    mkdir -p .cache/node-tools
    npm install --silent --prefix .cache/node-tools jest@30 vitest@4 mocha@10 ava@6 tape@5 typescript@5 \
        express@5 fastify@5 hono@4 eslint@9 @biomejs/biome@2 oxlint@1 drizzle-kit@0.31 drizzle-orm@0.44
fi
