#!/usr/bin/env bash
# Prints the first of ten TCP ports that nothing uses, below those that the kernel hands out.
set -euo pipefail

while true; do
    port=$((20000 + SRANDOM % 1200 * 10))
    [[ $(ss -Htan "sport >= $port and sport < $((port + 10))") ]] || break
done
echo "$port"
