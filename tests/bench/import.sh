#!/usr/bin/env bash
# Prints the CPU time and the memory that `pfleet import` takes for some input, and for ten times it.
#
#   tests/bench/import.sh [SAMPLES]    (default: 50000; needs GNU time)
set -euo pipefail
PATH=$(realpath "${PFLEET_BUILD:-$(dirname "$0")/../../build}")/bin:$PATH
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# generate FORMAT SAMPLES: 1,000 a second, 20 frames deep, and nearly every stack a new one.
generate() {
    awk -v format="$1" -v samples="$2" 'BEGIN {
        for (i = 0; i < samples; i++) {
            if (format == "perf") printf "shop 7/7 [000] %.6f: 1000000 cpu-clock:\n", 100 + i / 1000
            for (j = 0; j < 20; j++) {
                depth = format == "perf" ? 19 - j : j
                name = "shop::function_" depth "_" int(rand() * (depth < 16 ? 1 : 200))
                if (format == "perf") printf "\t%16x %s+0x10 (/opt/shop)\n", 4096 + depth, name
                else printf "%s%s", name, j < 19 ? ";" : " 1\n"
            }
        }
    }'
}

for samples in "${1:-50000}" "${1:-50000}0"; do
    for format in perf folded pprof; do
        if [[ $format == pprof ]]; then
            pfleet export --format pprof --max-stacks "$samples" 2>log | gunzip >input
        else
            generate $format "$samples" >input
        fi
        rm -f pfleet.db
        command time -o used -f '%U %S %M' pfleet import input 2>log
        awk -v what="$format $samples" -v bytes="$(stat -c %s input)" \
            '{ printf "%s samples, %.0f MB: %.2f s of CPU, %.0f MB of RSS\n", what, bytes / 1e6, $1 + $2, $3 / 1e3 }' used
    done
done
