#!/usr/bin/env bats
# A real aggregator rolls old batches up, lets them expire, and stays within its size.
# shellcheck disable=SC2154 # bats' run sets stderr

load helpers
load ../chaos/ledger

# serve FLAG...
serve() {
    start_aggregator state "$@"
    add_key agent agent
    add_key operator operator
    export PFLEET_KEY=operator.key
    HOUR=$((EPOCHSECONDS / 3600 * 3600))
}

# start_history HOST HOURS_AGO COUNT STEP_SECONDS STACKS
start_history() {
    mkdir "$1"
    start "$1.log" chaos_agent agent.key "$AGGREGATOR_ADDRESS" "$1" "$1" 0 \
        $((HOUR - $2 * 3600)) "${@:3}"
}

# The same, and waits until all of it is acked.
send_history() {
    start_history "$@"
    wait_until has_ended "$STARTED_PID"
    stop "$STARTED_PID"
    [[ ! -e $1/spool/refused.batch ]]
}

waiting_chores() {
    sqlite3 -readonly -cmd '.timeout 5000' state/fleet.db 'SELECT count(*) FROM todo'
}

# has_chores_under COUNT
has_chores_under() {
    (($(waiting_chores) < $1))
}

await_rest() {
    WAIT_SECONDS=60 wait_until has_chores_under 1
}

# What every tier with stacks can answer.
answers() {
    pfleet report --since 30d --json | jq -c '.events[0] | [.samples, .period, .rows[].period]'
    pfleet report --since 30d --sort host,sym --children --json | jq -c '.events[0].rows[] | del(.cores)'
    pfleet export --since 30d --root host | sort
}

@test "roll-ups change no answer, also when the aggregator is killed in their midst" {
    serve
    send_history web1 20 60 1000 8
    send_history web2 40 60 2000 8
    send_history db1 200 60 9000 8
    before=$(answers)
    chores=$(waiting_chores)
    ((chores > 0))

    for _ in 1 2 3; do
        wait_until has_chores_under $((chores > 0 ? chores : 1))
        stop "$AGGREGATOR_PID" KILL || true
        chores=$(waiting_chores)
        start_aggregator state --listen "$AGGREGATOR_ADDRESS"
    done
    await_rest
    assert_equal "$(answers)" "$before"
    assert_ledgers state/fleet.db ./*/ledger
    assert_equal "$(grep -c 'putting off' state.log)" 0

    pfleet delete --host web2 --yes
    assert_equal "$(pfleet export --since 30d --root host | sort)" "$(grep -E '^(web1|db1);' <<<"$before")"
}

@test "an answer says when its range was widened, or its detail has expired" {
    has_lost_pids() {
        pfleet report --since 1d --sort pid 2>&1 | grep -q expired
    }
    serve --retain 1h=12h,batch=1h,5m=1h
    send_history web1 5 12 600 8
    await_rest
    wait_until has_lost_pids
    assert_ledgers state/fleet.db web1/ledger

    run -0 --separate-stderr pfleet export --since "@$((HOUR - 5 * 3600 + 1000))" \
        --until "@$((HOUR - 5 * 3600 + 2000))" --samples
    assert_contains "$stderr" widened
    assert_equal "$(awk '{ sum += $NF } END { print sum }' <<<"$output")" \
        "$(head -6 web1/ledger | awk '{ sum += $3 } END { print sum }')"
}

@test "the database stays under --max-size, and every batch is acked" {
    local size
    serve --max-size 16M
    start_history web1 12 240 150 3000
    for ((deadline = SECONDS + 120; SECONDS < deadline; )); do
        size=$(stat -c %s state/fleet.db state/fleet.db-wal | awk '{ sum += $1 } END { print sum }')
        ((size <= 16 << 20)) || assert_equal "$size" "at most 16M"
        ! has_ended "$STARTED_PID" || break
        sleep 0.02
    done
    has_ended "$STARTED_PID"
    stop "$STARTED_PID"
    [[ ! -e web1/spool/refused.batch ]]
    assert_equal "$(wc -l <web1/ledger)" 240

    # The newest is whole.
    assert_equal "$(pfleet report --since "@$((HOUR - 12 * 3600 + 239 * 150))" --sort pid --json |
        jq .events[0].samples)" "$(awk 'END { print $3 }' web1/ledger)"
}

@test "a pruned export keeps its total, and says so" {
    total() {
        awk '{ sum += $NF } END { print sum }'
    }
    serve_scene fleet
    for source in --input=fleet.db --key=reader.key; do
        run -0 --separate-stderr pfleet export "$source" --samples --max-stacks 3
        ((${#lines[@]} <= 3))
        assert_contains "$output" "[pruned] "
        assert_contains "$stderr" "--max-stacks"
        assert_equal "$(total <<<"$output")" "$(pfleet export "$source" --samples | total)"
    done
}
