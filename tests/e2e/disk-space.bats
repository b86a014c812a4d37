#!/usr/bin/env bats
# An aggregator on a real file system of 128 MB, which another program fills.
# shellcheck disable=SC2154 # bats' run sets output

load helpers

# The disk is mounted on ./disk in a namespace of its own: IN_NAMESPACE runs a command there, and
# $DISK is its path from outside.
setup() {
    enter_sandbox
    unshare --mount true || skip "needs root, and a mount namespace"
    add_key agent agent
    add_key operator operator
    export PFLEET_KEY=operator.key
    mkdir disk
    start mount.log unshare --mount sh -c \
        'mount -t tmpfs -o size=128m test disk && cp -r state disk && touch mounted && exec sleep 600'
    IN_NAMESPACE=(nsenter --mount --wd --target "$STARTED_PID")
    DISK=/proc/$STARTED_PID/cwd/disk
    wait_until test -e mounted
}

serve() {
    : >state.log
    start state.log "${IN_NAMESPACE[@]}" pfleet-aggregator --state disk/state --listen 127.0.0.1:0
    AGGREGATOR_PID=$STARTED_PID
    wait_until grep 'listening on' state.log || { cat state.log && false; }
    ADDRESS=$(sed -n 's/.*listening on //p' state.log)
    sed -i "s/^server = .*/server = $ADDRESS/" agent.key operator.key
}

# fill_disk MEGABYTES_LEFT
fill_disk() {
    run -1 dd if=/dev/zero of="$DISK/filler" bs=1M count=129
    truncate -s "-$1M" "$DISK/filler"
}

# start_batches HOST COUNT STACKS: an agent that ends when all of them are acked.
start_batches() {
    mkdir "$1"
    start "$1.log" chaos_agent agent.key "$ADDRESS" "$1" "$1" 0 $((EPOCHSECONDS - 100)) "$2" 1 "$3"
}

await_acks() {
    wait_until has_ended "$1"
    stop "$1"
}

# store_check FIELD
store_check() {
    pfleet doctor --json | jq -er ".checks[] | select(.check == \"store\") | .$1"
}

# samples_by_pid HOST: only the finest tier can tell.
samples_by_pid() {
    pfleet report --host "$1" --sort pid --json | jq -e '.events[0].rows[0].samples'
}

ledger_samples() {
    awk '{ sum += $3 } END { print sum }' "$1/ledger"
}

@test "a disk that another program fills costs no history, and the log and doctor say what to do" {
    serve
    assert_equal "$(send_jit_names operator.key old import 3 100000)" 300003
    stop "$AGGREGATOR_PID"
    # As after an upgrade, the limit is yet to be chosen, and far less is free than is stored.
    rm -f "$DISK/state/max-size"
    fill_disk 10
    serve
    fill_disk 1

    start_batches web1 5 8
    local agent=$STARTED_PID
    wait_until grep 'the disk is full' web1.log
    wait_until grep 'the disk of disk/state has only .* bytes free' state.log
    grep -q 'hint: free some space on it' state.log
    assert_equal "$(store_check status)" limited
    assert_contains "$(store_check remedy)" 'free some space'
    assert_equal "$(samples_by_pid old)" 300003

    rm "$DISK/filler"
    await_acks "$agent"
    assert_equal "$(samples_by_pid old)" 300003
    assert_equal "$(samples_by_pid web1)" "$(ledger_samples web1)"
    assert_lacks 'to stay under' state.log
    assert_equal "$(store_check status)" ok
    wait_until grep 'has space again' state.log
}

@test "freed pages take new batches while the disk is short" {
    serve
    start_batches gone 30 20000
    await_acks "$STARTED_PID"
    pfleet delete --host gone --yes
    stop "$AGGREGATOR_PID"
    serve
    fill_disk 1

    start_batches web1 40 1000
    await_acks "$STARTED_PID"
    assert_equal "$(store_check status)" limited
    assert_equal "$(samples_by_pid web1)" "$(ledger_samples web1)"
}

@test "an aggregator starts and answers on a full disk, and carries on when there is space" {
    local signal
    for signal in TERM KILL; do
        serve
        assert_equal "$(send_jit_names agent.key "old-$signal" agent 2 100)" 202
        stop "$AGGREGATOR_PID" "$signal" || true
        fill_disk 0

        serve
        assert_equal "$(samples_by_pid "old-$signal")" 202
        assert_equal "$(store_check status)" limited
        start_batches "new-$signal" 5 8
        local agent=$STARTED_PID
        wait_until grep 'the disk is full' "new-$signal.log"

        rm "$DISK/filler"
        await_acks "$agent"
        wait_until grep -x "$ADDRESS" "$DISK/state/address"
        "${IN_NAMESPACE[@]}" pfleet backup --state disk/state "$signal.db"
        assert_equal "$(pfleet report -i "$signal.db" --host "new-$signal" --json | jq .events[0].samples)" \
            "$(ledger_samples "new-$signal")"
        stop "$AGGREGATOR_PID"
    done
}

limit_in_megabytes() {
    echo $(($(store_check finding | sed 's/.*limit is \([0-9,]*\) .*/\1/; s/,//g') >> 20))
}

@test "the default limit is half the space that was free at the first start" {
    fill_disk 50
    serve
    assert_equal "$(limit_in_megabytes)" 25
    stop "$AGGREGATOR_PID"
    rm "$DISK/filler"
    serve
    assert_equal "$(limit_in_megabytes)" 25
    stop "$AGGREGATOR_PID"

    echo much >"$DISK/state/max-size"
    assert_fails 2 'cannot read a size' "${IN_NAMESPACE[@]}" pfleet-aggregator --state disk/state
}

@test "a first start on a disk that is nearly full settles no limit" {
    fill_disk 3
    serve
    stop "$AGGREGATOR_PID"
    rm "$DISK/filler"
    serve
    (($(limit_in_megabytes) >= 63))
}
