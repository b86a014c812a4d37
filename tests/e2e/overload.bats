#!/usr/bin/env bats
# One client that asks or sends too much does not hurt the others.
# shellcheck disable=SC2154,SC2030,SC2031 # bats' run sets output and stderr

load helpers
load clickhouse

# serve FLAG...
serve() {
    start_aggregator state "$@"
    add_key agent agent
    add_key other agent
    add_key operator operator
    export PFLEET_KEY=operator.key
}

# Stores 400,000 functions. It stops the aggregator, so that the next one's memory is the queries'.
store_many_rows() {
    serve
    assert_equal "$(send_jit_names operator.key big import 4 100000)" 400004
    assert_equal "$(send_jit_names operator.key small import 1 10)" 11
    stop "$AGGREGATOR_PID"
}

ALL_KEYS=host,comm,pid,tid,dso,sym,srcline,address

@test "a query past 3/8 of the cgroup's memory is refused with the reason, and others are answered" {
    unshare --mount true || skip "needs root, and a mount namespace"
    store_many_rows
    # These files stand in for a cgroup of either version with a limit of 96M.
    start limited.log unshare --mount sh -c "mount -t tmpfs test /sys/fs/cgroup &&
        mkdir /sys/fs/cgroup/memory &&
        echo $((96 << 20)) | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes &&
        exec pfleet-aggregator --state state --listen $AGGREGATOR_ADDRESS"
    wait_until grep 'listening on' limited.log

    run -1 --separate-stderr pfleet export --format pprof -o all.pb.gz
    assert_contains "$stderr" 'needs more than the 37,748,736 bytes of memory'
    assert_contains "$stderr" 'hint: use fewer keys'
    assert_equal "$(pfleet report --host small --sort "$ALL_KEYS" --json | jq '.events[0].rows | length')" 10
}

@test "queries that fit the memory budget only one at a time are all answered" {
    local i peak queries=()
    ! is_sanitized || skip "the sanitizer holds freed memory"
    store_many_rows
    start_aggregator state --listen "$AGGREGATOR_ADDRESS" --query-memory 128M
    for i in 1 2 3 4; do
        start "$i.json" pfleet report --host big --sort "$ALL_KEYS" --top 20 --json
        queries+=("$STARTED_PID")
    done
    for i in 1 2 3 4; do
        wait "${queries[i - 1]}"
        assert_equal "$(jq .events[0].samples "$i.json")" 400004
    done
    peak=$(awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$AGGREGATOR_PID/status")
    echo "the peak was $peak MB" # shown if the test fails
    ((peak < 128 + 64))
}

# rows_of HOST SYM_GLOB FIELD
rows_of() {
    pfleet report --host "$1" --sym "$2" --sort sym --top 3 --json | jq -c "[.events[0].rows[].$3]"
}

assert_surplus_is_folded() {
    # 250,000 at once, and 100 for each of the later two batches.
    assert_equal "$(send_jit_names agent.key node1 agent 3 100000)" 300003
    assert_equal "$(send_jit_names agent.key node2 agent 1 1000)" 1001
    assert_equal "$(send_jit_names agent.key moved import 3 100000)" 300003

    run -0 --separate-stderr pfleet report --sort host,sym --top 3 --json
    assert_equal "$(jq -c '.events[0] | [.samples, (.rows[0] | .host, .sym, .samples), .rows[1].samples]' <<<"$output")" \
        '[601007,"node1","[other JIT code]",49800,2]'
    assert_equal "$(jq -c '[.notices[] | scan("^\\S+ made more new JIT names")]' <<<"$output")" \
        '["node1 made more new JIT names"]'
    assert_equal "$(rows_of node1 '*.hot*' samples)" '[2,2,2]'
}

@test "a host's surplus of JIT names is folded into one frame, but an import's is not" {
    serve
    assert_surplus_is_folded
}

@test "and likewise in ClickHouse" {
    start_cluster 0
    serve "${STORE[@]}"
    assert_surplus_is_folded
}

# assert_flood_is_held_back KEY_FILE host|key NAME: one host sends several times what the store
# holds, or a key does so under a new host name each time.
assert_flood_is_held_back() {
    flood_as_host() {
        send_jit_names "$1" loud import 100 10000
    }
    flood_as_key() {
        for i in {1..100}; do
            send_jit_names "$1" "loud$i" import 1 10000 || return
        done
    }

    serve --max-size 16M
    assert_equal "$(send_jit_names agent.key quiet agent 2 100)" 202
    run -1 --separate-stderr "flood_as_$2" "$1"
    assert_contains "$stderr" "the $2 '$3' is adding data so fast"
    grep -q "the $2 '$3' is adding data so fast" state.log
    assert_contains "$(pfleet doctor --key agent.key)" 'adds data so fast that its batches must wait'

    assert_equal "$(send_jit_names agent.key quiet agent 1 100)" 101
    assert_equal "$(pfleet report --host quiet --sort pid --json | jq .events[0].samples)" 303
    assert_lacks 'to stay under' state.log
}

@test "a host that floods a store of limited size must wait, and the others keep their history" {
    assert_flood_is_held_back agent.key host loud
}

@test "and so must a key that floods it under many names" {
    assert_flood_is_held_back other.key key other
}

@test "a key that keeps flooding through restarts still shortens nobody's history" {
    local round
    serve --max-size 16M
    assert_equal "$(send_jit_names agent.key quiet agent 2 100)" 202
    for round in {1..10}; do
        run -1 --separate-stderr send_jit_names other.key "loud$round" import 100 10000
        assert_contains "$stderr" "is adding data so fast"
        assert_equal "$(pfleet report --host quiet --sort pid --json | jq .events[0].samples)" 202
        assert_lacks 'to stay under' state.log
        stop "$AGGREGATOR_PID"
        start_aggregator state --listen "$AGGREGATOR_ADDRESS" --max-size 16M
    done
}
