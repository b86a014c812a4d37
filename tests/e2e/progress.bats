#!/usr/bin/env bats
# Slow work: the line of progress on a terminal, and stopping a query.

load helpers

# On the wide scene this is slow: each of 15,000 names is tried against thousands of globs.
SLOW_QUERY=(pfleet report --focus "$(seq -s, -f '*-%g*' 4000)")

# in_terminal COMMAND...: starts it on a terminal of its own. What that shows goes to ./screen, and
# what is written to ./keyboard is typed there.
in_terminal() {
    rm -f keyboard screen
    mkfifo keyboard
    # shellcheck disable=SC2016 # for the inner shell
    start screen env --default-signal=INT PAGER= SHELL=/bin/bash \
        bash -c 'exec script --quiet --return --command "$0" /dev/null <>keyboard' "exec ${*@Q}"
}

# finish_terminal STATUS
finish_terminal() {
    local status=0

    wait_until has_ended "$STARTED_PID"
    stop "$STARTED_PID" || status=$?
    assert_equal "$status" "$1"
}

# The text that stays on the terminal, on which a carriage return lets a line be overwritten.
what_stays() {
    awk -F '\r' '{ line = ""; for (i = 1; i <= NF; i++) line = $i substr(line, length($i) + 1)
                   sub(/ +$/, "", line); print line }' screen
}

# The clock ticks that the aggregator's query threads use in 0.3 s.
# shellcheck disable=SC2016 # for awk
query_ticks() {
    local sum='$2 == "(query)" { ticks += $14 + $15 } END { print ticks }' before

    before=$(awk "$sum" "/proc/$AGGREGATOR_PID"/task/*/stat)
    sleep 0.3
    echo $(($(awk "$sum" "/proc/$AGGREGATOR_PID"/task/*/stat) - before))
}

workers_are_busy() {
    (($(query_ticks) > 2))
}

workers_are_idle() {
    (($(query_ticks) == 0))
}

@test "a slow query shows its progress on a terminal, and Ctrl-C stops it everywhere" {
    serve_scene wide
    for source in --input=wide.db --key=reader.key; do
        in_terminal "${SLOW_QUERY[@]}" "$source"
        wait_until grep -q 'pfleet: querying, [0-9]*s, [0-9]*%' screen
        [[ $source == --input=* ]] || wait_until workers_are_busy
        printf '\003' >keyboard
        finish_terminal 130
        assert_prints_nothing what_stays
        WAIT_SECONDS=5 wait_until workers_are_idle
    done
}

@test "a client that is terminated or killed leaves no query running, and a pipe gets no progress" {
    serve_scene wide
    for signal in TERM KILL; do
        start client.log "${SLOW_QUERY[@]}" --key reader.key
        for _ in 1 2 3 4; do # over a second
            wait_until workers_are_busy
        done
        status=0
        stop "$STARTED_PID" "$signal" || status=$?
        assert_equal "$(kill -l "$status")" "$signal"
        assert_empty "$(<client.log)"
        WAIT_SECONDS=5 wait_until workers_are_idle
    done
}

@test "the line is erased when the work is done, and quick work has none" {
    "${CC:-gcc}" -shared -fPIC -o stall.so "$PFLEET_ROOT/tests/chaos/stall.c"
    make_fleet fleet pfleet.db 1800000000
    in_terminal pfleet export -o /dev/null
    finish_terminal 0
    assert_equal "$(grep -c querying screen)" 0

    touch stalled
    in_terminal env LD_PRELOAD="$PWD/stall.so" pfleet backup -i pfleet.db copy.db
    wait_until grep -q 'pfleet: copying, 1s' screen
    rm stalled
    finish_terminal 0
    assert_equal "$(what_stays)" "pfleet: copied pfleet.db to copy.db"
}
