#!/bin/sh
# Periods that follow a counter, multiplexed samples and throttling, under a real PMU driver.
#
# An instruction takes four cycles here.
# qemu: -cpu cortex-a72,pmu=on -icount shift=2,sleep=off

# shellcheck source=tests/vm/session.sh
. "$(dirname "$0")/../session.sh"

# The period is fitted to an idle machine first, and must rise when the loop starts.
sample tuned -a -e cycles:u -F 49 --call-graph none -- sh -c 'sleep 2; loop 1000'
keep tuned-counter.json pfleet stat -i tuned.db --json -e cycles:u

# The period is longer than a tick, because qemu's general counters interrupt up to a tick late.
sample multiplexed -e cycles:u -c 7700003 --counter "$(yes r11:u | head -n 13 | paste -sd,)" -- loop 300
keep multiplexed-counter.json pfleet stat -i multiplexed.db --json -e cycles:u

echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
# Starting any program can be throttled too, so the calm range lies well inside the sleep.
sample throttled -e cycles:u -c 100003 -- sh -c 'loop 50; date +%s >loop-ended; sleep 7'
keep calm.json pfleet stat -i throttled.db --json \
    --since "@$(($(cat loop-ended) + 3))" --until "@$(($(cat loop-ended) + 5))"
