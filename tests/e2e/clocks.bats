#!/usr/bin/env bats
# One wrong clock destroys and hides nothing. The machines, their clocks and their reboots are made
# up by preloaded libraries, since a test may not set the real clock.
# shellcheck disable=SC2154,SC2034,SC2030,SC2031,SC2317 # wait_until calls the inner functions

load helpers
load collecting
load clickhouse
load ../chaos/ledger

DAY=86400

setup() {
    enter_sandbox
    STORE=() SERVERS=() MARKERS=0
    build shifted_clock.so shifted_clock.c -shared -fPIC
    build other_machine.so other_machine.c -shared -fPIC
}

# set_clock MACHINE SECONDS: how far ahead it is, also for the programs that are running.
set_clock() {
    echo "$2" >"$1.new"
    mv "$1.new" "$1.clock"
}

reboot_machine() {
    cat /proc/sys/kernel/random/uuid >"$1.boot"
}

# on MACHINE: sets ON to a command prefix that runs a program there.
on() {
    [[ -e $1.boot ]] || reboot_machine "$1"
    ON=(env "LD_PRELOAD=$PWD/shifted_clock.so $PWD/other_machine.so" LONG_UPTIME=1
        "CLOCK_SHIFT=$PWD/$1.clock" "BOOT_ID_FILE=$PWD/$1.boot")
}

# serve [FLAG...]: starts the aggregator on the machine "hub", or starts it again.
serve() {
    [[ -z ${AGGREGATOR_PID:-} ]] || stop "$AGGREGATOR_PID"
    on hub
    : >state.log
    start state.log "${ON[@]}" pfleet-aggregator --state state \
        --listen "${AGGREGATOR_ADDRESS:-127.0.0.1:0}" "${STORE[@]}" "$@"
    AGGREGATOR_PID=$STARTED_PID
    wait_until grep -q 'listening on' state.log
    AGGREGATOR_ADDRESS=$(<state/address)
    if [[ ! -e agent.key ]]; then
        add_key agent agent
        add_key operator operator
        export PFLEET_KEY=$PWD/operator.key
    fi
}

# An aggregator with recent data of several hosts, and a capture.
serve_history() {
    BEGAN=$EPOCHSECONDS
    make_fleet minutes history.db $((BEGAN - 1500))
    serve
    pfleet import --key operator.key history.db
    HISTORY=$(list_history)
}

# It asks for details that only the finest tier has.
list_history() {
    pfleet export --since "@$((BEGAN - 1800))" --until "@$((BEGAN - 100))" --root host,pid | sort
    pfleet export --capture stall | sort
}

# start_host MACHINE HOST: it makes a batch every 50 ms.
start_host() {
    mkdir -p "$2"
    touch "$2/ledger"
    on "$1"
    start "$2.log" "${ON[@]}" chaos_agent agent.key "$AGGREGATOR_ADDRESS" "$2" "$2" 50
    HOST_PID=$STARTED_PID
}

# await_sent HOST: until a batch that is yet to be made has been acked.
await_sent() {
    has_sent() {
        (($(wc -l <"$1/ledger") >= $2)) && [[ ! -e $1/spool/$(printf %016d "$2").batch ]]
    }
    wait_until has_sent "$1" $(($(wc -l <"$1/ledger") + 3))
}

finish_host() {
    touch "$1/finish"
    wait_until has_ended "$HOST_PID"
    stop "$HOST_PID"
}

# assert_host_is_whole HOST [FLAG...]: all that it has made is in the range.
assert_host_is_whole() {
    assert_equal "$(pfleet report --host "$1" --json --sort host,sym "${@:2}" |
        jq -r '.events[0].rows[] | "\(.host) \(.sym) \(.samples) \(.period)"' | sort)" \
        "$(spooled_totals "$1/ledger")"
}

clock_offset() {
    pfleet hosts --host "$1" --json | jq -e '.hosts[0].clock_offset_ns'
}

# Both stores expire what is due before they roll anything up. So once a new batch has been rolled
# up, expiry has had its turn.
await_upkeep() {
    local start=$(((BEGAN / 300 - 10 - ++MARKERS) * 300))
    local count="SELECT count(*) FROM windows WHERE level = 1
        AND start_ns >= ${start}000000000 AND start_ns < $((start + 300))000000000"
    is_rolled_up() {
        if ((${#STORE[@]} > 0)); then
            (($(sql 0 "${count/windows/pfleet.windows}") > 0))
        else
            (($(sqlite3 -readonly -cmd '.timeout 5000' state/fleet.db "$count") > 0))
        fi
    }
    echo 'f 1' | pfleet import --key operator.key --name marker --time "@$((start + 100))" -
    WAIT_SECONDS=90 wait_until is_rolled_up
}

# assert_is_reported TEXT
assert_is_reported() {
    assert_contains "$(<state.log)" "$1"
    assert_contains "$(pfleet hosts 2>&1)" "$1"
    assert_contains "$(pfleet doctor --json |
        jq -r '.checks[] | select(.check == "fleet time" and .status == "limited").finding')" "$1"
}

assert_wrong_start_is_harmless() {
    serve_history
    reboot_machine hub
    set_clock hub $((366 * DAY))
    serve
    await_upkeep
    assert_equal "$(list_history)" "$HISTORY"
    assert_is_reported "ahead of the last confirmed time"

    start_host one app1
    await_sent app1
    assert_is_reported "ahead of the fleet's time"
    set_clock hub 0
    wait_until grep -q "agrees with the fleet's time again" state.log
    finish_host app1
    assert_host_is_whole app1 --since "@$BEGAN" --until "@$((EPOCHSECONDS + 1))"
    assert_equal "$(clock_offset app1)" 0
    assert_equal "$(list_history)" "$HISTORY"
}

assert_a_real_month_expires() {
    local range
    has_expired() {
        pfleet report "${range[@]}" --sort pid 2>&1 | grep 'have expired' &&
            pfleet export --capture stall 2>&1 | grep "no capture"
    }
    serve_history
    range=(--since "@$((BEGAN - 1800))" --until "@$((BEGAN - 100))")
    reboot_machine hub
    set_clock hub $((31 * DAY))
    set_clock one $((31 * DAY))
    serve

    # An agent on the aggregator's own machine confirms nothing.
    start_host hub local1
    await_sent local1
    await_upkeep
    assert_equal "$(list_history)" "$HISTORY"

    start_host one app1
    WAIT_SECONDS=90 wait_until has_expired
    assert_equal "$(clock_offset local1)" 0
}

@test "an aggregator that starts a year ahead expires nothing, and moves no batch" {
    assert_wrong_start_is_harmless
}

@test "nor does it with ClickHouse" {
    start_cluster 0
    assert_wrong_start_is_harmless
}

@test "an aggregator that was off for a month expires once another machine confirms it" {
    assert_a_real_month_expires
}

@test "and so it does with ClickHouse" {
    start_cluster 0
    assert_a_real_month_expires
}

@test "a store without a saved time is protected by its newest data" {
    serve_history
    stop "$AGGREGATOR_PID"
    AGGREGATOR_PID=
    rm -f state/clock
    set_clock hub $((366 * DAY))
    serve
    await_upkeep
    assert_equal "$(list_history)" "$HISTORY"
}

@test "nor does data from the future in such a store expire the rest" {
    serve_history
    stop "$AGGREGATOR_PID"
    AGGREGATOR_PID=
    rm -f state/clock
    make_fleet fleet state/fleet.db $((BEGAN + 366 * DAY))
    serve
    await_upkeep
    assert_equal "$(list_history)" "$HISTORY"
}

@test "steps of the aggregator's clock, and restarts between them, move and hide nothing" {
    serve_history
    start_host one app1
    for days in -400 31; do
        await_sent app1
        set_clock hub $((days * DAY))
        await_sent app1
        serve
        await_sent app1
    done
    await_upkeep
    finish_host app1
    assert_is_reported "the aggregator's clock is 31d ahead of the fleet's time"
    assert_equal "$(list_history)" "$HISTORY"
    assert_host_is_whole app1
    assert_host_is_whole app1 --since "@$BEGAN" --until "@$((EPOCHSECONDS + 1))"
    assert_equal "$(clock_offset app1)" 0
    assert_equal "$(pfleet hosts --host app1 --json | jq .hosts[0].dropped_batches)" 0
}

@test "a step of the one clock that an aggregator and its agent share is undone" {
    serve_history
    start_host hub local1
    await_sent local1
    set_clock hub $((31 * DAY))
    await_sent local1
    await_upkeep
    finish_host local1
    assert_equal "$(list_history)" "$HISTORY"
    assert_host_is_whole local1 --since "@$((BEGAN - 6))" --until "@$((EPOCHSECONDS + 6))"
    assert_contains "$(<state.log)" "the clock of local1 is 31d ahead of the fleet's time"
}

@test "when the aggregator and its host are both put right, the new time holds at once" {
    set_clock hub $((-3 * DAY))
    set_clock one $((-3 * DAY))
    serve
    start_host one app1
    await_sent app1
    set_clock hub 0
    set_clock one 0
    await_sent app1
    finish_host app1
    assert_that "$(pfleet hosts --json | jq '.hosts[0].last_seen[:19] + "Z" | fromdate') > $EPOCHSECONDS - $DAY"
}

@test "an agent keeps a batch that is too old only by a wrong majority's time" {
    is_refused() {
        echo 'f 1' | pfleet import --key operator.key --time "@$((EPOCHSECONDS - 36 * DAY - SECONDS * 2))" - 2>&1 | grep 'too long ago'
    }
    serve
    wait_until is_refused
    for machine in one two; do
        set_clock $machine $((-40 * DAY))
        start_host $machine wrong-$machine
    done
    wait_until grep -q "ahead of the fleet's time, and is not used" state.log
    start_host three app1
    wait_until grep -q 'keeping batches.*too long ago' app1.log

    set_clock one 0
    set_clock two 0
    finish_host app1
    assert_host_is_whole app1
}

@test "a wrong clock on the user's machine changes no range, also not of a deletion" {
    serve_history
    set_clock laptop $((366 * DAY))
    on laptop
    assert_equal "$("${ON[@]}" pfleet export --since 40m --until now | sort)" "$(pfleet export | sort)"
    assert_equal "$("${ON[@]}" pfleet diff --at 23m --window 5m --json | jq -e '.hosts | length')" 3
    assert_fails 1 "no host that matches" "${ON[@]}" pfleet delete --host '*' --until 7d --yes
    assert_equal "$(list_history)" "$HISTORY"
}

@test "a batch that is too old to be kept is refused, and its agent counts it" {
    serve --retain year=2d,capture=1d
    make_fleet minutes old.db $((EPOCHSECONDS - 30 * 3600))
    assert_fails 1 "too long ago to be kept" pfleet import --key operator.key old.db
    pfleet delete --host '*' --yes
    mkdir app1
    chaos_agent agent.key "$AGGREGATOR_ADDRESS" app1 app1 0 $((EPOCHSECONDS - 9 * DAY)) 2 $((2 * DAY)) 8
    start_host one app1
    finish_host app1
    assert_equal "$(pfleet hosts --json | jq .hosts[0].dropped_batches)" 2
    run -0 --separate-stderr pfleet report
    assert_contains "$stderr" "2 batches were dropped (on app1); the agent's log says why"
}

@test "a database refuses a batch from before its oldest day, whatever --retain says now" {
    has_expired() {
        pfleet report --since 9d --json | jq -e '.hosts == ["new"]'
    }
    serve
    echo 'f 1' | pfleet import --key operator.key --name old --time 5d -
    echo 'f 1' | pfleet import --key operator.key --name new -
    serve --retain year=2d
    wait_until has_expired
    serve
    assert_fails 1 "too long ago to be kept" \
        bash -c "echo 'f 1' | pfleet import --key operator.key --time 6d -"
}

@test "the window that a killed agent had open is counted once, and a clean stop is not" {
    run_once() {
        pfleet-agent --key agent.key --state web1.spool --name web1 -e page-faults -- true
        pfleet hosts --json | jq .hosts[0].dropped_batches
    }
    needs_perf_events
    start_fleet
    start_agent web1 --interval 5m -e page-faults -- sleep 20
    stop "$AGENT_PID"
    assert_equal "$(run_once)" 0
    start_agent web1 --interval 5m -e page-faults -- sleep 20
    stop "$AGENT_PID" KILL || true
    assert_equal "$(run_once)" 1
    assert_equal "$(run_once)" 1
}
