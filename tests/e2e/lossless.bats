#!/usr/bin/env bats
# Nothing is lost or doubled: wrong clocks, copied hosts, a store in trouble, backups and retiring.
# shellcheck disable=SC2154,SC2034,SC2030,SC2031

load helpers
load collecting
load ../chaos/ledger

# start_source DIRECTORY HOST [FIRST_SECOND]: a chaos_agent, with $KEY or agent.key.
start_source() {
    mkdir -p "$1"
    rm -f "$1/finish"
    touch "$1/ledger"
    start "$1.log" "${AGENT_WRAPPER[@]}" chaos_agent "${KEY:-agent.key}" "$AGGREGATOR_ADDRESS" \
        "$1" "$2" 50 "${@:3}"
    SOURCE_PID=$STARTED_PID
}

has_lines() {
    (($(wc -l <"$1") >= $2))
}

# await_batches DIRECTORY COUNT: until so many more are spooled.
await_batches() {
    wait_until has_lines "$1/ledger" $(($(wc -l <"$1/ledger") + $2))
}

# finish_source DIRECTORY [PID]
finish_source() {
    touch "$1/finish"
    wait_until has_ended "${2:-$SOURCE_PID}"
    stop "${2:-$SOURCE_PID}"
}

restart_aggregator() {
    start_aggregator state --listen "$AGGREGATOR_ADDRESS"
}

# host_facts JQ: of the first host.
host_facts() {
    pfleet hosts --json | jq -c ".hosts[0] | $1"
}

# set_clock SECONDS: of the agents that are started from now on, also while they run.
set_clock() {
    shift_clock "$1"
    AGENT_WRAPPER=("${SHIFTED[@]}")
}

# assert_all_since SECOND: every window starts between then and now, by the true clock.
assert_all_since() {
    assert_equal "$(sqlite3 -readonly state/fleet.db "SELECT count(*) FROM receipts
        WHERE second + shift NOT BETWEEN $1 - 5 AND $EPOCHSECONDS + 6")" 0
}

checksums() {
    find "$1" -type f -print0 | sort -z | xargs -0 sha256sum
}

@test "a real agent's wrong clock is corrected and flagged, also when it jumps" {
    local began=$EPOCHSECONDS
    has_offset() {
        [[ $(host_facts '.clock_offset_ns / 1e10 | round * 10') == "$1" ]]
    }
    start_fleet
    set_clock 7200
    start_agent web1 --interval 100ms -- sleep 60
    wait_until has_offset 7200
    assert_contains "$(pfleet hosts)" ", clock +7"
    assert_contains "$(pfleet stat -e page-faults 2>&1)" "corrected for a clock that is off by"
    set_clock -86400
    wait_until has_offset -86400
    stop "$AGENT_PID"
    assert_all_since "$began"
    assert_equal "$(grep -c 'correcting batches' web1.log)" 1
}

@test "a clock that is off by less than 5 s is left alone" {
    start_fleet
    set_clock -3
    start_source web1 web1
    finish_source web1
    assert_equal "$(host_facts .clock_offset_ns)" 0
}

@test "clock jumps lose, double and misplace nothing, with the aggregator up or down" {
    local began=$EPOCHSECONDS
    jump_about() {
        for offset in 3600 -250000 40000000 0 -20; do
            set_clock "$offset"
            await_batches web1 3
        done
    }
    start_fleet
    set_clock 0
    start_source web1 web1
    jump_about
    stop "$AGGREGATOR_PID"
    jump_about
    mkdir clone
    cp web1/spool/*.batch clone
    restart_aggregator
    finish_source web1

    # The copies are corrected afresh, by an agent whose clock is right.
    pfleet-agent --key agent.key --state clone --name other -e page-faults -- true
    assert_prints_nothing find clone -name '0*.batch'
    assert_ledgers state/fleet.db web1/ledger
    assert_all_since "$began"
    assert_equal "$(pfleet hosts --host web1 --json | jq '.hosts[0].shared_name')" false
}

@test "a rotated key, a cloned spool and a wiped state directory lose and double nothing" {
    local first=$((EPOCHSECONDS - 3000))
    start_fleet
    stop "$AGGREGATOR_PID"
    start_source web1 web1 "$first"
    await_batches web1 10
    stop "$SOURCE_PID" KILL || true
    cp -r web1/spool clone
    restart_aggregator
    start_source web1 web1 "$first"
    finish_source web1

    add_key rotated agent
    pfleet key revoke agent --state state
    rm -r web1/spool
    mv clone web1/spool
    start_source web1 web1 "$first"
    wait_until grep -q 'refused this key' web1.log
    stop "$SOURCE_PID" KILL || true
    KEY=rotated.key start_source web1 web1 "$first"
    finish_source web1

    rm -r web1/spool
    KEY=rotated.key start_source web1 web1 "$first"
    finish_source web1
    assert_ledgers state/fleet.db web1/ledger
    assert_equal "$(host_facts '[.dropped_batches, .shared_name]')" '[0,false]'
}

@test "spool files that are empty, torn, flipped or huge are counted, and block nothing" {
    local first=$((EPOCHSECONDS - 3000))
    start_fleet
    stop "$AGGREGATOR_PID"
    start_source web1 web1 "$first"
    await_batches web1 7
    stop "$SOURCE_PID" KILL || true
    files=(web1/spool/*.batch)
    truncate -s 0 "${files[0]}"
    truncate -s -1 "${files[1]}"
    printf damage | dd of="${files[2]}" bs=1 seek=60 conv=notrunc
    truncate -s 20M "${files[3]}"
    has_dropped() {
        (($(host_facts .dropped_batches) == 4))
    }

    restart_aggregator
    start_source web1 web1 "$first"
    wait_until has_dropped
    finish_source web1
    has_dropped
    tail -n +5 web1/ledger >intact
    assert_ledgers state/fleet.db intact
}

@test "two hosts under one name keep all their data, and are flagged" {
    start_fleet
    local first=$((EPOCHSECONDS - 3000))
    for twin in left right; do
        start_source "$twin" web1 "$first"
        await_batches "$twin" 3
        finish_source "$twin"
    done
    assert_ledgers state/fleet.db {left,right}/ledger
    assert_equal "$(host_facts .shared_name)" true
    assert_contains "$(pfleet hosts)" ", shared name"
    assert_contains "$(pfleet report 2>&1)" "several agents report under one name (web1)"
}

@test "a real agent is not flagged for a restart, but is for a twin" {
    is_flagged() {
        [[ $(host_facts .shared_name) == true ]]
    }
    start_fleet
    for _ in 1 2 3; do
        pfleet-agent --key agent.key --state web1.spool --name web1 --interval 200ms -- sleep 0.3
    done
    assert_equal "$(host_facts .shared_name)" false
    start_agent web1 --interval 200ms -- sleep 60
    start_agent twin --interval 200ms --name web1 -- sleep 60
    wait_until is_flagged
}

# The store is in trouble until the command has run.
assert_outage_is_weathered() {
    start_source web2 web2
    wait_until grep -q "$1" web2.log
    await_batches web2 30
    assert_equal "$(pfleet hosts --json | jq -c '[.hosts[].host]')" '["web1"]'
    "${@:2}"
    finish_source web2
    wait_until grep -q 'storing batches again' state.log
    assert_equal "$(grep -c "leaving batches.*$1" state.log)" 1
    (($(grep -c "$1" state.log) <= 2)) # upkeep may say it too
}

@test "with a full disk the aggregator withholds acks, says so once, and carries on" {
    unshare --mount true || skip "needs root, and a mount namespace"
    add_key agent agent
    add_key reader reader
    mkdir disk
    start state.log unshare --mount sh -c 'mount -t tmpfs -o size=32m test disk &&
        cp -r state disk && exec pfleet-aggregator --state disk/state --listen 127.0.0.1:0'
    local disk=/proc/$STARTED_PID/cwd/disk inside=(nsenter --mount --wd --target "$STARTED_PID")
    wait_until grep -q 'listening on' state.log
    AGGREGATOR_ADDRESS=$(<"$disk/state/address")
    pfleet() {
        "${inside[@]}" pfleet "$@"
    }
    export PFLEET_KEY=reader.key
    sed -i "s/^server = .*/server = $AGGREGATOR_ADDRESS/" reader.key

    start_source web1 web1
    finish_source web1
    run -1 dd if=/dev/zero of="$disk/filler" bs=1M count=33
    run -1 pfleet backup --state disk/state disk/copy.db
    assert_contains "$output" "the disk is full"
    assert_equal "$(ls "$disk")" $'filler\nstate'
    assert_outage_is_weathered 'the disk is full' rm "$disk/filler"
    assert_ledgers disk/state/fleet.db web{1,2}/ledger
}

@test "and likewise with a locked store" {
    start_fleet
    start_source web1 web1
    finish_source web1
    start lock.log sqlite3 -cmd '.timeout 5000' state/fleet.db 'BEGIN IMMEDIATE' \
        '.system touch locked; while [ -e locked ]; do sleep 0.05; done'
    wait_until test -e locked
    assert_outage_is_weathered 'another process holds the database' rm locked
    assert_ledgers state/fleet.db web{1,2}/ledger
}

@test "and with a disk that hangs" {
    build stall.so ../chaos/stall.c -shared -fPIC
    LD_PRELOAD=$PWD/stall.so start_aggregator
    add_key agent agent
    add_key reader reader
    export PFLEET_KEY=reader.key
    start_source web1 web1
    finish_source web1

    touch stalled
    start_source web2 web2
    wait_until grep -q 'the store is slow' state.log
    test -e web2/spool/0000000000000001.batch
    assert_equal "$(pfleet hosts --json | jq -c '[.hosts[].host]')" '["web1"]'
    rm stalled
    finish_source web2
    assert_ledgers state/fleet.db web{1,2}/ledger
    assert_equal "$(grep -c 'the store is slow' state.log)" 1
}

@test "a second aggregator is refused, and touches nothing" {
    serve_scene fleet
    before=$(checksums state)
    assert_fails 1 "another pfleet-aggregator is using state" \
        pfleet-aggregator --state state --listen 127.0.0.1:0
    assert_equal "$(checksums state)" "$before"
}

@test "a newer format is refused untouched, at rest or as a crash left it" {
    serve_scene fleet
    sqlite3 state/fleet.db 'PRAGMA user_version = 99'
    stop "$AGGREGATOR_PID" KILL || true
    test -s state/fleet.db-wal
    mkdir rested
    cp state/fleet.db* rested
    sqlite3 rested/fleet.db 'PRAGMA wal_checkpoint'
    for state in state rested; do
        before=$(checksums "$state")
        assert_fails 1 "a newer pfleet wrote it" pfleet-aggregator --state "$state" --listen 127.0.0.1:0
        assert_equal "$(checksums "$state")" "$before"
    done
}

@test "batches made under a name that the key forbids do not block a renamed agent" {
    start_fleet
    rm agent.key
    add_key narrow agent --hosts 'db*'
    mv narrow.key agent.key
    pfleet-agent --key agent.key --state spool --name localhost --interval 50ms -- sleep 1
    start_agent db8 --state spool --interval 100ms -- sleep 60
    wait_until pfleet hosts --host db8
    wait_until test -s spool/refused.batch
}

@test "keys work again after the aggregator has run out of descriptors" {
    start_fleet
    start_agent web1 --interval 100ms -- sleep 60
    wait_until pfleet hosts
    prlimit --pid "$AGGREGATOR_PID" --nofile=8: # fewer than it has open, and enough for poll()
    touch state/clients
    wait_until grep -q 'keeping batches' web1.log
    prlimit --pid "$AGGREGATOR_PID" --nofile=1024:
    wait_until pfleet hosts
}

@test "a damaged database is not backed up" {
    make_fleet fleet fleet.db 1798200000
    dd if=/dev/zero of=fleet.db bs=16K seek=3 count=4 conv=notrunc status=none
    assert_fails 1 damaged pfleet backup -i fleet.db copy.db
    [[ ! -e copy.db ]]
}

@test "a backup of a live database is one moment of it, and can be served" {
    start_fleet
    start_source web1 web1
    wait_until pfleet report
    mkdir copies
    for i in 1 2 3; do
        await_batches web1 2
        pfleet backup --state state "copies/$i.db"
    done
    finish_source web1
    stop "$AGGREGATOR_PID"
    pfleet backup -i state/fleet.db copies/4.db
    assert_equal "$(echo copies/*)" "copies/1.db copies/2.db copies/3.db copies/4.db"

    for copy in copies/*; do
        assert_equal "$(sqlite3 "$copy" 'PRAGMA integrity_check; PRAGMA journal_mode')" $'ok\ndelete'
        head -n "$(sqlite3 "$copy" 'SELECT count(*) FROM receipts')" web1/ledger >so-far
        assert_ledgers "$copy" so-far
    done
    mv copies/4.db state/fleet.db
    restart_aggregator
    start_source web1 web1
    finish_source web1
    assert_ledgers state/fleet.db web1/ledger
}

@test "a backup never overwrites, and explains mistakes" {
    make_fleet fleet fleet.db 1798200000
    echo precious >taken
    ln -s nowhere dangling
    assert_fails 1 "cannot write taken: it exists" pfleet backup -i fleet.db taken
    assert_fails 1 "it exists" pfleet backup -i fleet.db dangling
    assert_fails 1 "cannot write no/copy" pfleet backup -i fleet.db no/copy
    assert_fails 1 "cannot open nowhere/fleet.db" pfleet backup --state nowhere copy
    assert_fails 1 "not a pfleet database" pfleet backup -i taken copy
    assert_fails 2 "expected one file" pfleet backup -i fleet.db
    assert_equal "$(echo *) $(<taken)" "dangling fleet.db taken precious"
}

@test "a retired host is not missed until it reports again" {
    missing() {
        pfleet report --json | jq -c .missing_hosts
    }
    start_fleet
    add_key operator operator
    add_key narrow operator --hosts 'db*'
    local first=$((EPOCHSECONDS - 3000))
    for host in web1 web2 db1; do
        start_source "$host" "$host" "$first"
        finish_source "$host"
    done
    assert_fails 1 "may not retire hosts" pfleet hosts retire 'web*'
    assert_fails 1 "no host that may be retired" pfleet hosts retire 'web*' --key narrow.key
    assert_fails 1 "no host that may be retired" pfleet hosts retire 'x*' --key operator.key
    assert_fails 2 "quote it" pfleet hosts retire web* --key operator.key
    assert_fails 2 "no selector" pfleet hosts retire '*' --label a=b --key operator.key
    assert_equal "$(missing)" '["db1","web1","web2"]'

    run -0 pfleet hosts retire 'web*' --key operator.key
    assert_equal "$output" "pfleet: retired web1, web2"
    assert_equal "$(missing)" '["db1"]'
    assert_equal "$(pfleet hosts --json | jq -c '[.hosts[].status]')" '["silent","retired","retired"]'

    start_source web1 web1 "$first"
    finish_source web1
    pfleet hosts retire db1 -i state/fleet.db
    assert_equal "$(missing)" '["web1"]'
    assert_ledgers state/fleet.db ./*/ledger
    assert_fails 1 "cannot open nowhere.db" pfleet hosts retire db1 -i nowhere.db
}
