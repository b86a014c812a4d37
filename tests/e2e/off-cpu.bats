#!/usr/bin/env bats
# Time off the CPU, against what the workload measured of itself. The machine may be busy.
# shellcheck disable=SC2016,SC2154

load helpers
load collecting
load cgroups

# Its name is one that nothing else on the host has.
build_waits() {
    needs_root
    WAITS=waits$$
    build "$WAITS" waits.c -g -D_GNU_SOURCE -pthread
}

# waited SELECTOR...: nanoseconds.
waited() {
    total period -e off-cpu "$@"
}

# threads_in GLOB SELECTOR...: how many threads waited there, on average, in each 100 ms.
threads_in() {
    pfleet report -e off-cpu --json --sort time --bucket 100ms --focus "$1" "${@:2}" |
        jq -c '[.events[0].rows | sort_by(.time | sub("Z$"; "")) | .[].threads]'
}

is_asleep() {
    grep -l "^Name:.$1$" /proc/"$STUCK_PID"/task/*/status | xargs -r grep '^State:.S' | grep -q .
}

start_stuck() {
    start stuck.log "./$WAITS" stuck
    STUCK_PID=$STARTED_PID
    wait_until is_asleep dormant
}

deadlock() {
    kill -USR1 "$STUCK_PID"
    wait_until is_asleep deadlocked
}

# has_batches N SELECTOR...: while the recording goes on.
has_batches() {
    pfleet report --json --sort time --bucket 100ms "${@:2}" >batches.json &&
        jq -e ".events[0].rows | length >= $1" batches.json
}

@test "one long sleep outweighs twenty short ones, in every view" {
    build_waits
    pfleet record -e off-cpu --interval 100ms -- "./$WAITS" sleeps 20 >truth.json
    run -0 pfleet report --dso "$WAITS"
    assert_contains "$output" " threads; lost 0"
    assert_contains "$output" " Threads "
    assert_contains "$(grep -v '^#' <<<"$output" | head -n 1)" "sleep_long [blocked]"
    assert_contains "$output" "sleep_often [blocked]"
    assert_that "$(waited --focus sleep_long) / $(jq .long truth.json) > 0.95"
    assert_that "$(waited --focus sleep_long) <= $(jq .long truth.json)"
    assert_equal "[$(total cores)]" '[null]'

    line=$(grep -n 'usleep(20000)' "$WORKLOADS/waits.c" | cut -d: -f1)
    assert_equal "$(percent srcline "waits.c:$line" --sym 'sleep_long*')" 100
    pfleet export | grep -E ';main;.*sleep_long;.*nanosleep.*;sleep_long \[blocked\] [0-9]+$'
    pfleet flame -o flame.svg
    grep 'sleep_long \[blocked\].* threads' flame.svg

    pfleet record -e off-cpu -o idle.db -- sleep 0.1
    pfleet diff idle.db pfleet.db --json >diff.json
    jq -e '[.events[0].rows[] | select(.sym == "sleep_long [blocked]")][0] | .base == 0 and .new > 3.8e8' diff.json
}

@test "a stripped program's waits get their names, before and after they are stored" {
    build_waits
    mv "$WAITS" unstripped
    strip -o "$WAITS" unstripped
    pfleet record -e off-cpu -- "./$WAITS" sleeps 3
    pfleet export | grep -E ";$WAITS\+0x[0-9a-f]+ \[blocked\] [0-9]+$"
    pfleet import -o copy.db pfleet.db
    pfleet symbols add -i copy.db unstripped
    pfleet import -o copy.db --name later pfleet.db
    assert_equal "$(waited -i copy.db --sym 'sleep_long [blocked]' --host later)" \
        "$(waited -i copy.db --sym 'sleep_long [blocked]' --host "$(hostname)")"
    assert_that "$(waited -i copy.db --sym 'sleep_long [blocked]') >= 2 * 3 * 19000000"
}

@test "time on and off the CPU add up to the wall's" {
    build_waits
    pfleet record -e off-cpu,cpu-clock --interval 100ms -- "./$WAITS" sleeps 30 >truth.json
    on=$(total period -e cpu-clock --focus main)
    assert_near "($on + $(waited --focus main)) / $(jq .wall truth.json)" 1 0.06
}

@test "waiting for a CPU is told apart" {
    build_waits
    pfleet record -e off-cpu -- "./$WAITS" crowd >truth.json
    assert_that "$(percent sym '[waiting for a CPU]' --comm rival) > 95"
    assert_near "$(waited --comm rival --focus spin) / $(jq .waited truth.json)" 1 0.1
}

@test "a deadlocked thread shows its stack in every batch, though its program is deleted" {
    build_waits
    start_stuck
    start_recording -e off-cpu -p "$STUCK_PID" --interval 100ms
    deadlock
    wait_until has_batches 1 --comm deadlocked
    rm "$WAITS"
    wait_until has_batches 6 --comm deadlocked
    stop_recording
    threads=$(threads_in lock_twice)
    assert_equal "$(jq '.[1:] | length >= 5 and all(. > 0.99 and . < 1.01)' <<<"$threads")" true
    assert_that "$(percent sym 'lock_twice [blocked]' --comm deadlocked) > 80"
    assert_equal "$(percent sym '[blocked before recording]' --comm dormant)" 100
    assert_near "$(total threads --comm dormant)" 1 0.02
}

@test "on the whole host, neither idle CPUs nor threads that have exited wait" {
    build_waits
    start_recording -e off-cpu -a --call-graph fp --interval 100ms
    "./$WAITS" brief >truth.json
    stop_recording
    assert_that "$(waited --exe "$WAITS" --comm brief) <= $(jq .lived truth.json) * 1.5"
    assert_that "$(waited --exe "$WAITS" --comm brief) >= 5 * 19000000"
    assert_equal "$(percent tid 0)" 0
}

@test "a cgroup's threads wait only while they are in it" {
    build_waits
    make_cgroups v2 inner
    grep -q ' cgroup .*perf_event' /proc/mounts && skip "perf events follow a v1 hierarchy here"
    start_stuck
    home=$HIERARCHY$(sed -n 's/^0:://p' "/proc/$STUCK_PID/cgroup")
    start anchor.log sleep 1000
    echo "$STARTED_PID" >"$HIERARCHY$TOP/cgroup.procs"
    start_recording -e off-cpu --cgroup "$TOP" --interval 100ms
    echo "$STUCK_PID" >"$HIERARCHY$TOP/inner/cgroup.procs"
    deadlock
    wait_until has_batches 2 --focus lock_twice
    wait_until has_batches 2 --comm dormant
    echo "$STUCK_PID" >"$home/cgroup.procs"
    left=$(date +%s.%N)
    wait_until has_batches 3 --since "@$left"
    stop_recording
    assert_equal "$(percent comm sleep --since "@$left")" 100
}

@test "lost records make no false wait, and spare an old one" {
    build_waits
    start_stuck
    start_recording -e off-cpu -p "$STUCK_PID" --interval 100ms
    deadlock
    wait_until has_batches 3 --comm deadlocked
    wait_until has_batches 3 --focus move_on
    kill -STOP "$RECORDER_PID"
    kill -USR1 "$STUCK_PID"
    wait_until is_asleep moved
    kill -CONT "$RECORDER_PID"
    resumed=$(date +%s.%N)
    wait_until has_batches 4 --since "@$resumed"
    stop_recording
    assert_that "$(total lost) > 0"
    assert_equal "$(percent sym 'lock_twice [blocked]' --comm deadlocked --since "@$resumed")" 100
    assert_equal "$(percent sym '[stack lost]' --comm 'move?' --since "@$resumed")" 100
    assert_contains "$(pfleet report 2>&1)" "off-cpu's totals are too low"
}

@test "what off-cpu cannot do is refused, with the way out" {
    assert_fails 2 "write -e off-cpu" pfleet record --off-cpu -- true
    assert_fails 2 "cannot be counted" pfleet stat -e off-cpu -- true
    assert_fails 2 "takes no rate" pfleet record -e off-cpu:u -- true
    assert_fails 2 "takes no rate" pfleet record -e off-cpu/period=9/ -- true
    needs_root
    assert_fails 2 "--call-graph fp" pfleet record -e off-cpu -a
    (($(</proc/sys/kernel/perf_event_paranoid) >= 2)) || skip "anyone may watch the kernel here"
    become_nobody
    assert_fails 1 "switched in the kernel" "${NOBODY[@]}" ./pfleet record -e off-cpu -- true
}
