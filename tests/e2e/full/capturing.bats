#!/usr/bin/env bats
# Captures that wait for a lease to run out, or for a backlog.
# shellcheck disable=SC2154

load ../helpers
load ../collecting
load ../capturing

@test "a killed operator's capture stops by itself; hosts that are away or frozen are silent" {
    start_agents web1 web2 web3
    wait_until pfleet hosts --host web2
    stop "${AGENTS[web2]}"
    kill -STOP "${AGENTS[web3]}"
    start_capture orphan web1
    stop "$CAPTURE_PID" KILL || true

    capture --host 'web*' --for 100ms
    kill -CONT "${AGENTS[web3]}"
    assert_equal "$status" 0
    assert_contains "$stderr" "1 delivered (web1)"
    assert_contains "$stderr" "1 silent (web2): not connected"
    assert_contains "$stderr" "1 silent (web3): connected, but it does not answer"

    wait_until grep -q 'gave up the capture orphan after .*: it stopped early' web1.log
    assert_equal "$(hosts_of --capture orphan)" web1
}

@test "an agent with a backlog starts a capture at once, and delivers it in its turn" {
    local number first

    start_agents web1
    stop "$AGGREGATOR_PID"
    stop "${AGENTS[web1]}"
    first=$(find web1.spool -name '0*.batch' | head -n 1)
    for number in {1000..1600}; do
        cp "$first" "web1.spool/000000000000$number.batch"
    done
    start_aggregator state --listen "$AGGREGATOR_ADDRESS"
    start_agents web1
    start_capture behind web1
    [[ -e web1.spool/0000000000001600.batch ]]
    stop "$CAPTURE_PID" INT
    assert_contains "$(<behind.log)" "1 delivered (web1)"
    assert_equal "$(pfleet captures --json | jq -c '[.captures[] | .capture, .hosts]')" '["behind",["web1"]]'
}
