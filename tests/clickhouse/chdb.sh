#!/usr/bin/env bash
# Runs the store's tests on a current ClickHouse engine, from the npm package chdb. It downloads
# 570 MB into build-chdb.
#
#   tests/clickhouse/chdb.sh [VERSION]
set -euo pipefail
cd "$(dirname "$0")/../.."
tests=(coverage query captures uploaded_symbols histogram rates selectors clickhouse store_model)
home=$PWD/build-chdb

tests/browser/install.sh
deploy/setup.sh --no-build curl iproute2
cmake -S . -B build -DPFLEET_TESTS=ON --log-level=WARNING
cmake --build build --parallel "$(nproc)" --target "${tests[@]/%/_test}"
mkdir -p "$home"
npm install --prefix "$home" --ignore-scripts --no-audit --no-fund --loglevel=error "chdb@${1:-3.4.0}"

rm -rf "$home/data"
port=$(tests/clickhouse/free_ports.sh)
node --input-type=module - "$home" "$port" <tests/clickhouse/chdb.js &
trap 'kill $!' EXIT
version=$(curl -sS --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 \
    "http://127.0.0.1:$port/?max_threads=0" -d 'SELECT version()')

export PFLEET_TEST_CLICKHOUSE=http://127.0.0.1:$port,http://127.0.0.1:$((port + 1))
for name in "${tests[@]}"; do
    # The engine does one thing at a time, so nothing could stop that test's endless query.
    "build/tests/${name}_test" -s /clickhouse/the-deadline-ends-a-statement
done
echo "chdb: passed on ClickHouse $version"
