#!/usr/bin/env bats
# Key files that list several aggregators: what takes a timeout, or many batches.
# shellcheck disable=SC2154

load ../helpers
load ../collecting
load ../capturing
load ../failover
load ../../chaos/ledger

@test "an agent leaves an aggregator that hangs" {
    start_pair
    start_source web1
    kill -STOP "${PID_OF[$HOME_OF_SOURCE]}"
    WAIT_SECONDS=45 wait_until sends_to web1 "$(other_than "$HOME_OF_SOURCE")"
    assert_contains "$(<web1.log)" "${ADDRESS_OF[$HOME_OF_SOURCE]} does not answer"
    kill -CONT "${PID_OF[$HOME_OF_SOURCE]}"
    assert_delivered web1
}

@test "an aggregator that hangs does not stop the others' part of a capture" {
    needs_root
    start_pair
    start_agents web1:--server="${ADDRESS_OF[state]}" web2:--server="${ADDRESS_OF[peer]}"
    wait_until pfleet hosts --host web1
    start_capture long web1,web2
    kill -STOP "${PID_OF[state]}"
    wait_until grep -q 'gave up the capture long' web1.log
    stop "$CAPTURE_PID" INT
    assert_contains "$(<long.log)" "the agents of ${ADDRESS_OF[state]} were cut off"
    assert_contains "$(<long.log)" "1 delivered (web2)"
    assert_contains "$(<long.log)" "1 silent (web1): not connected to an aggregator that answered"
}

@test "a capture outlives the aggregator that started it on a host" {
    needs_root
    start_pair
    start_agents web1
    start killed.log "${CAPTURE[@]}" --capture killed --host web1 --for 7s # longer than a lease
    wait_until grep -q 'started the capture killed' web1.log
    kill -KILL "${PID_OF[$(aggregator_of web1)]}"
    wait "$STARTED_PID"
    assert_contains "$(<killed.log)" "1 delivered (web1)"
}

@test "a key's file that is overwritten in place takes effect" {
    start_pair
    echo 'main 1' | pfleet import --key operator.key -
    is_old_enough_to_be_trusted() {
        pfleet hosts && ((EPOCHSECONDS - $(stat -c %Z state/clients) > 5))
    }
    wait_until is_old_enough_to_be_trusted
    pfleet hosts
    sed 's/reader/agent/' state/clients/reader >demoted
    cp demoted state/clients/reader
    wait_until bash -c 'pfleet hosts 2>&1 | grep "has the role agent"'
}

@test "an agent leaves one that keeps saying to try later" {
    start_pair
    start_source web1
    lock_store "$HOME_OF_SOURCE" "$SOURCE_PID"
    wait_until sends_to web1 "$(other_than "$HOME_OF_SOURCE")"
    assert_contains "$(<web1.log)" "another process holds the database"
    rm locked
    assert_delivered web1
}

@test "a capture follows an agent to its next aggregator, and counts it once" {
    needs_root
    start_pair
    start_agents web1
    local home away
    home=$(aggregator_of web1)
    away=$(other_than "$home")
    start_capture moved web1 --interval 100ms
    lock_store "$home" "${AGENTS[web1]}" # so that both aggregators tell of it
    wait_until sends_to web1 "$away"
    stop "$CAPTURE_PID" INT
    assert_contains "$(<moved.log)" "1 delivered (web1)"
    assert_lacks 'failed|silent|warning' moved.log
    assert_equal "$(hosts_of -i "$away/fleet.db" --capture moved)" web1
}

@test "an agent stays away from an aggregator that is back for a while, and then returns" {
    start_pair
    start_source web1
    local home=$HOME_OF_SOURCE away
    away=$(other_than "$home")
    stop "${PID_OF[$home]}" KILL || true
    wait_until sends_to web1 "$away"
    start_aggregator "$home" --listen "${ADDRESS_OF[$home]}"
    wait_until sends_to web1 "$home"
    assert_delivered web1
    assert_equal "$(grep -c 'sending to' web1.log)" 3
    assert_that "$(sqlite3 "$away/fleet.db" 'SELECT count(*) FROM receipts') >= 60"
}
