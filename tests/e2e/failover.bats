#!/usr/bin/env bats
# Key files that list several aggregators.
# shellcheck disable=SC2154,SC2030,SC2031

load helpers
load collecting
load capturing
load failover
load web
load ../chaos/ledger

source_of() {
    pfleet report --json "$@" | jq -r .source
}

# import_folded FLAG...
import_folded() {
    echo 'main;work 7' | pfleet import --key operator.key "$@" -
}

@test "a key file lists aggregators, however they are written" {
    add_key one reader --address 'a:1, [::1]:2,' --address b --address A:1 2>log
    assert_contains "$(<log)" "for the aggregators at a:1, [::1]:2, b:7420"
    grep -Fx 'server = a:1, [::1]:2, b:7420' one.key
    assert_fails 2 "put commas between" pfleet key add two --address 'a:1 b:2'
    assert_fails 2 "more than 64" pfleet key add two --address "$(seq -s , -f 'a:%g' 65)"

    start_pair
    import_folded --server "${ADDRESS_OF[peer]}"
    stop "${PID_OF[state]}"
    sed -i 's/^\(server = .*\), \(.*\)/\1\r\nserver = "\2"  # the new one\r/' reader.key
    assert_equal "$(source_of)" "${ADDRESS_OF[peer]}"
    assert_equal "$(source_of --server "${ADDRESS_OF[peer]}" --server "${ADDRESS_OF[state]}")" \
        "${ADDRESS_OF[peer]}"
}

@test "the CLI takes the first that answers, and names all when none does" {
    start_pair
    import_folded
    assert_equal "$(source_of)" "${ADDRESS_OF[state]}"

    kill -STOP "${PID_OF[state]}"
    run -0 timeout 3 pfleet import --key operator.key --name web1 "$PFLEET_ROOT/tests/e2e/formats/shop.folded"
    assert_contains "$output" "into ${ADDRESS_OF[peer]}"
    assert_equal "$(timeout 3 pfleet report --json | jq -c '[.source, .hosts]')" \
        "[\"${ADDRESS_OF[peer]}\",[\"web1\"]]"
    stop "${PID_OF[state]}" KILL || true
    pfleet delete --key operator.key --host web1 --yes
    run -1 pfleet doctor
    assert_contains "$output" "cannot reach the aggregator at ${ADDRESS_OF[state]}"
    assert_contains "$output" "${ADDRESS_OF[peer]} accepts"

    stop "${PID_OF[peer]}"
    assert_fails 1 "tried 2 aggregators" pfleet report
    assert_contains "$stderr" "${ADDRESS_OF[state]}: the connection was refused; cannot reach the aggregator at ${ADDRESS_OF[peer]}"
}

@test "a view that outlasts an aggregator is titled with all of them" {
    start_pair
    import_folded --server "${ADDRESS_OF[peer]}"
    start_web
    stop "${PID_OF[state]}"
    assert_equal "$(get /api/report | jq -r .source)" "${ADDRESS_OF[peer]}"
    assert_equal "$(get /api/source | jq -r .name)" "${ADDRESS_OF[state]}, ${ADDRESS_OF[peer]}"
}

@test "an import goes on at the next when its aggregator is lost, or says to try later" {
    start_pair
    make_fleet fleet fleet.db $((EPOCHSECONDS - 600))
    lock_store state
    run -0 pfleet import --key operator.key fleet.db
    assert_contains "$output" "into ${ADDRESS_OF[peer]}"
    assert_equal "$(stored_totals peer/fleet.db)" "$(stored_totals fleet.db)"

    # It connects before it reads.
    mkfifo input
    start import.log pfleet import --key operator.key --name late input
    echo 'main;work 7' | { exec 4>input && kill -KILL "${PID_OF[state]}" && cat >&4; }
    wait "$STARTED_PID"
    assert_equal "$(total period --host late)" 7
}

@test "an agent leaves an aggregator that dies, and loses nothing" {
    start_pair
    start_source web1
    stop "${PID_OF[$HOME_OF_SOURCE]}" KILL || true
    wait_until sends_to web1 "$(other_than "$HOME_OF_SOURCE")"
    assert_delivered web1
}

@test "a capture asks every aggregator's agents, and names one that it cannot reach" {
    needs_root
    start_pair
    start_agents web1:--server="${ADDRESS_OF[state]}" web2:--server="${ADDRESS_OF[peer]}"
    capture --host 'web*' --for 200ms --capture both
    assert_equal "$status $output" "0 both"
    assert_contains "$stderr" "2 delivered (web1, web2)"
    assert_equal "$(hosts_of -i state/fleet.db --capture both)" web1
    assert_equal "$(hosts_of -i peer/fleet.db --capture both)" web2

    stop "${PID_OF[state]}"
    capture --host 'web*' --for 100ms
    assert_equal "$status" 0
    assert_contains "$stderr" "the agents of ${ADDRESS_OF[state]} were not asked: cannot reach"
    assert_contains "$stderr" "1 delivered (web2)"
}

# assert_keys_are_shared PUBLISH...: for aggregators in ./one and ./two, and the keys in ./keys.
assert_keys_are_shared() {
    local state

    start_aggregator one
    start_aggregator two
    pfleet key add ana --role operator --state keys --address "$(<one/address),$(<two/address)" -o ana.key
    "$@"
    for state in one two; do
        echo 'main 1' | pfleet import --key ana.key --server "$(<$state/address)" -
    done
    pfleet key revoke ana --state keys
    "$@"
    wait_until bash -c 'pfleet hosts --key ana.key 2>&1 | grep "tried 2.*refused this key.*refused this key"'
}

@test "keys in a shared directory are added and revoked on all" {
    pfleet key add first --role agent --state keys -o first.key
    for state in one two; do
        mkdir $state
        ln -s "$PWD/keys/server.key" "$PWD/keys/clients" $state/
    done
    assert_keys_are_shared true
}

copy_keys() {
    rsync -a --delete keys/server.key keys/clients one/
    rsync -a --delete keys/server.key keys/clients two/
}

@test "and so are keys that are copied to each" {
    pfleet key add first --role agent --state keys -o first.key
    copy_keys
    assert_keys_are_shared copy_keys
}
