#!/bin/sh
# Agents with hardware events, and an aggregator, over the guest's loopback interface.
#
# qemu: -cpu cortex-a72,pmu=on -icount shift=1,sleep=off

# shellcheck source=tests/vm/session.sh
. "$(dirname "$0")/../session.sh"

has_seen_loop() {
    pfleet stat "$@" --sort sym 2>/dev/null | grep -qw chain
}

# run_agent NAME EVENT FLAG...: until samples of that event have reached the aggregator.
run_agent() {
    name=$1 event=$2
    shift 2
    pfleet-agent --key /tmp/agent.key --state "/tmp/$name" --name "$name" --interval 500ms "$@" \
        2>"$name.log" &
    agent=$!
    loop 1000000 &
    busy=$!
    wait_until has_seen_loop --host "$name" -e "$event"
    kill $agent $busy
    wait $agent
}

ip link set lo up
pfleet-aggregator --state /tmp/state --listen 127.0.0.1:0 2>aggregator.log &
aggregator=$!
wait_until test -s /tmp/state/address
for role in agent reader; do
    pfleet key add $role --role $role --state /tmp/state -o /tmp/$role.key
done
export PFLEET_KEY=/tmp/reader.key

run_agent usual cpu-clock
keep ipc.json pfleet stat --json -e ipc
keep cache-misses.json pfleet stat --json -e cache-misses

# As the default treats cache-misses, which this PMU lacks: counted in a group, and seldom sampled.
run_agent seldom instructions --counter '{cycles,instructions/freq=19,call-graph=no/}'
keep seldom-ipc.json pfleet stat --json --host seldom -e ipc
keep seldom-by-sym.json pfleet stat --json --host seldom -e instructions --sort sym

kill $aggregator
wait $aggregator
