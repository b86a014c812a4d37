#!/usr/bin/env bats
# Softirqs on an idle CPU. perf, which keeps every sample of the idle task, says what is right.
# shellcheck disable=SC2016

load helpers
load collecting

# receive_on_cpu_0 FLAG...: records while CPU 1 sends, and CPU 0 receives. Sets RECEIVING,
# SERVING and IDLE to perf's counts of the idle task in net_rx_action, in any softirq, and in none.
receive_on_cpu_0() {
    needs_root
    command -v perf >/dev/null || skip "needs perf"
    taskset -c 1 true || skip "needs two CPUs"
    build datagrams datagrams.c
    unshare --net --mount sh -ec 'mount -t sysfs sysfs /sys && ip link set lo up
        echo 1 >/sys/class/net/lo/queues/rx-0/rps_cpus && umount /sys
        exec perf record -q -N -B -a -g -e cpu-clock -F 999 -- "$@" -- taskset -c 1 ./datagrams 1000' sh "$@"
    read -r RECEIVING SERVING IDLE < <(perf script -F pid,ip,sym | awk -v RS= '
        $1 == 0 && /net_rx_action/ { receiving++ }
        $1 == 0 { if (/softirq/) serving++; else idle++ }
        END { print receiving + 0, serving + 0, idle + 0 }')
    echo "perf: $RECEIVING receiving, $SERVING in softirqs, $IDLE idle"
    ((RECEIVING >= 50 && IDLE >= 50)) || skip "CPU 0 is too busy to idle"
}

# assert_like_perf OURS THEIRS: two counts differ by less than five of their standard deviations.
assert_like_perf() {
    assert_near "$1" "$2" "5 * sqrt(2 * $2)"
    assert_that "$1 > 0"
}

@test "softirqs on an idle CPU are kept, and its idling is not" {
    receive_on_cpu_0 pfleet record -a
    assert_like_perf "$(total samples --comm swapper --focus net_rx_action)" "$RECEIVING"
    assert_stacks 100 'softirq' --comm swapper
}

@test "without stacks, softirqs on an idle CPU are kept as single frames" {
    receive_on_cpu_0 pfleet record -a --call-graph none
    assert_like_perf "$(total samples --comm swapper)" "$SERVING"
    assert_stacks 100 '^swapper;[^;]*$' --comm swapper
}

@test "without kernel symbols, softirqs on an idle CPU are kept, and its idling is not" {
    head -n 100 /proc/kallsyms | sed 's/^[0-9a-f]*/0000000000000000/' >zeros
    receive_on_cpu_0 unshare --mount sh -c 'mount --bind zeros /proc/kallsyms && exec "$@"' sh \
        pfleet record -a
    assert_like_perf "$(total samples --comm swapper)" "$SERVING"
}
