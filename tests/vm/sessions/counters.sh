#!/bin/sh
# Hardware events. Also runs outside the VM, so it changes no setting and names no PMU.
#
# With -icount an instruction is one cycle and one nanosecond, however busy the host is.
# qemu: -cpu cortex-a72,pmu=on -icount shift=0,sleep=off

# shellcheck source=tests/vm/session.sh
. "$(dirname "$0")/../session.sh"

millions=500
echo "${millions}000000" >expected

# The PMU's own name and number for cycles: cpu_cycles and r11 on arm64.
for definition in /sys/bus/event_source/devices/*/events/cpu[-_]cycles; do
    pmu=$(basename "${definition%/events/*}")
    alias=$pmu/$(basename "$definition")/u
    raw=$(printf 'r%x:u' "$(sed 's/^event=\([^,]*\).*/\1/' "$definition")")
done
# On a hybrid CPU, that name counts on one kind of core.
if [ -e "${definition%/events/*}/cpus" ]; then
    taskset -pc "$(cat "${definition%/events/*}/cpus")" $$
fi
fourteen=$(yes cycles:u | head -n 14 | paste -sd,)

count plain -e cycles:u,instructions:u -- loop $millions
count multiplexed -e "$fourteen" -- loop $millions
count named -e "cycles:u,$raw,$alias" -- loop $millions
count group -e '{cycles:u,instructions:u}' -- loop $millions

sample cycles -e cycles:u -F 999 -- loop $millions
keep cycles-counter.json pfleet stat -i cycles.db --json -e cycles:u
keep cycles-by-sym.json pfleet stat -i cycles.db --json -e cycles:u --sort sym
sample frame-pointers -e cycles:u -- loop-fp $millions
sample both -e '{cycles:u,instructions:u}' -- loop $millions
sample precise -e cycles:uP -- loop $millions

sample default -- loop $millions
keep ipc.json pfleet stat -i default.db --json -e ipc
