# shellcheck shell=bash
# Judges the files that a session left in the current directory. The check_ functions are for
# sessions/counters.sh, and hold both in the VM and on a real PMU.
# shellcheck disable=SC2016 # jq's variables

# By how many percent a count of cycles may exceed the loop's own.
CYCLES_EXCESS=2

# assert_ran FILE...: the commands that wrote them succeeded.
assert_ran() {
    local file

    for file; do
        cat "$file.stderr" # shown if the test fails
        assert_equal "$(<"$file.status")" 0
    done
}

# field NAME EVENT PATH: from that event's part of NAME.json.
field() {
    jq -er --arg event "$2" "first(.events[] | select(.event == \$event)) | $3" "$1.json"
}

# assert_within PERCENT ACTUAL EXPECTED
assert_within() {
    assert_near "$2" "$3" "$3 * $1 / 100"
}

assert_loop_cycles() {
    assert_that "$1 >= 0.98 * $(<expected) && $1 <= (1 + $CYCLES_EXCESS / 100) * $(<expected)"
}

# assert_folded NAME LEAST_PERCENT REGEX [AMONG_REGEX]: of the samples in NAME.folded.
assert_folded() {
    local share

    assert_ran "$1.record" "$1.folded"
    share=$(PATTERN=$3 AMONG=${4:-.} awk '{ count = $NF; sub(/ [0-9]+$/, "") }
        $0 ~ ENVIRON["AMONG"] { all += count; if ($0 ~ ENVIRON["PATTERN"]) matched += count }
        END { print all ? 100 * matched / all : 0 }' "$1.folded")
    assert_that "$share >= $2" && return
    awk '{ print $NF, $0 }' "$1.folded" | sort -rn | head -n 8 >&2
    return 1
}

# The first samples of a frequency come at once, so the loader has more of them than of the weight.
assert_loop_stacks() {
    assert_folded "$1" 80 ';chain$'
    assert_folded "$1" 100 '^[^;]*;_start;.*;main;outer;inner;chain$' ';chain$'
    jq -e '(.events | length > 0) and all(.events[]; .rows[0] | .sym == "chain" and .percent > 98)' "$1.json"
}

check_counts() {
    assert_ran plain.stat
    assert_loop_cycles "$(field plain cycles:u .total)"
    assert_within 2 "$(field plain instructions:u .total)" "$(<expected)"
}

# check_multiplexing LEAST MOST: the percentage of the time for which each should have counted.
check_multiplexing() {
    local value share

    assert_ran multiplexed.stat
    assert_equal "$(jq '.events | length' multiplexed.json)" 14
    while read -r value share; do
        assert_loop_cycles "$value"
        assert_that "$share >= $1 && $share <= $2"
    done < <(jq -r '.events[].rows[0] | "\(.value) \(100 * .running_ns / .enabled_ns)"' multiplexed.json)
}

check_raw_event_and_alias() {
    local index

    assert_ran named.stat
    assert_loop_cycles "$(field named cycles:u .total)"
    for index in 1 2; do
        assert_within 2 "$(jq ".events[$index].total" named.json)" "$(field named cycles:u .total)"
    done
}

check_group() {
    assert_ran group.stat
    assert_equal "$(field group cycles:u .rows[0].running_ns)" "$(field group instructions:u .rows[0].running_ns)"
    assert_equal "$(field group instructions:u .rows[0].metric_unit)" "insn per cycle"
    assert_loop_cycles "$(<expected) / $(field group instructions:u .rows[0].metric)"
}

check_sampled_stacks() {
    assert_loop_stacks cycles
    assert_loop_stacks frame-pointers
}

check_weights() {
    assert_loop_cycles "$(field cycles-counter cycles:u .total)"
    assert_within 2 "$(field cycles cycles:u .period)" "$(field cycles-counter cycles:u .total)"
}

check_sampled_group() {
    assert_loop_stacks both
    assert_loop_cycles "$(field both cycles:u .period)"
    assert_within 2 "$(field both instructions:u .period)" "$(<expected)"
}

check_best_precision() {
    assert_loop_stacks precise
    assert_loop_cycles "$(field precise cycles:u .period)"
}

check_stored_counters() {
    assert_ran ipc.json cycles-by-sym.json
    assert_loop_cycles "$(<expected) / $(field ipc ipc .total)"
    assert_equal "$(field cycles-by-sym cycles:u '"\(.estimated) \(.rows[0].sym)"')" "true chain"
    assert_loop_cycles "$(field cycles-by-sym cycles:u .rows[0].value)"
}
