#!/bin/sh
# CPUs that really idle, however busy the host is. CPU 1 sends datagrams, and CPU 0 receives them.
#
# qemu: -cpu cortex-a72 -smp 2 -icount shift=3,sleep=off

# shellcheck source=tests/vm/session.sh
. "$(dirname "$0")/../session.sh"

# An idle CPU has no ticks, so under this limit the kernel soon throttles a clock there.
echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
sample quiet -a -F 199 --call-graph fp --interval 1m -- sleep 10
echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate

taskset -p 2 $$
ip link set lo up
echo 1 >/sys/class/net/lo/queues/rx-0/rps_cpus
echo '0000000000000000 T _stext' >/tmp/zeros
sample named -a --call-graph fp --interval 1m -- \
    unshare -m sh -c 'mount --bind /tmp/zeros /proc/kallsyms && exec "$@"' sh \
    pfleet record -o hidden.db -a --call-graph fp --interval 1m -- datagrams 1000
describe hidden
