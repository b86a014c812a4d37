#!/usr/bin/env bats
# Hardware events on this machine's own PMU. full/vm.bats makes the same checks on an emulated one.

load helpers
load collecting
load ../vm/checks

# A real core is shared with its other hardware thread, which can delay any instruction.
# shellcheck disable=SC2034 # the checks use it
CYCLES_EXCESS=30

has_event() {
    pfleet list "$1" &>/dev/null
}

setup_file() {
    has_event cycles || return 0
    cd "$BATS_FILE_TMPDIR" || return
    build loop loop.c
    build loop-fp loop.c -fno-omit-frame-pointer
    PATH=$PWD:$PATH "$PFLEET_ROOT/tests/vm/sessions/counters.sh"
}

setup() {
    has_event cycles || skip "this machine has no PMU, or does not let this user count cycles"
    enter_sandbox
    cd "$BATS_FILE_TMPDIR" || return
}

@test "cycles and instructions match a known loop" {
    check_counts
}

@test "14 counters take turns, and are scaled" {
    check_multiplexing 10 99
}

@test "a raw event and a sysfs alias count" {
    check_raw_event_and_alias
}

@test "a group gives instructions per cycle" {
    check_group
}

@test "samples of cycles find the hot function's whole stack, with or without frame pointers" {
    check_sampled_stacks
}

@test "the periods of a frequency add up to the counter" {
    check_weights
}

@test "a group can be sampled" {
    check_sampled_group
}

@test "cycles:uP settles for the precision that there is" {
    check_best_precision
}

@test "a recording gives ipc, and cycles by function" {
    check_stored_counters
}

@test "a walk by columns leads on cache-misses" {
    has_event cache-misses || skip "this PMU does not count cache-misses"
    build matrix matrix.c
    pfleet record -e cycles:u,cache-references:u,cache-misses:u -F 1000 ./matrix
    assert_that "$(percent sym by_columns -e cache-misses:u) > 2 * $(percent sym by_rows -e cache-misses:u)"
}
