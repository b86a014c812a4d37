#!/usr/bin/env bash
# Installs what package-lock.json names, and Debian's Node.js if none is on PATH.
set -euo pipefail
cd "$(dirname "$0")"

command -v node >/dev/null || ../../deploy/setup.sh --no-build nodejs
command -v npm >/dev/null || ../../deploy/setup.sh --no-build npm
[[ node_modules/.package-lock.json -nt package-lock.json ]] ||
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
