# shellcheck shell=bash
# Two aggregators that share their keys. Each has a database of its own, which shows who got what.
# shellcheck disable=SC2034,SC2154

teardown() {
    rm -f locked
    kill -CONT "${STARTED[@]}" 2>/dev/null || true
    stop_all
}

# start_pair: ./state and ./peer, and a key of each role that lists them in that order. PID_OF and
# ADDRESS_OF go by those names.
start_pair() {
    local role

    declare -gA PID_OF ADDRESS_OF
    start_aggregator state
    PID_OF[state]=$AGGREGATOR_PID ADDRESS_OF[state]=$AGGREGATOR_ADDRESS
    start_peer peer
    PID_OF[peer]=$AGGREGATOR_PID ADDRESS_OF[peer]=$AGGREGATOR_ADDRESS
    BOTH=${ADDRESS_OF[state]},${ADDRESS_OF[peer]}
    for role in agent reader operator; do
        add_shared_key $role $role state peer 2>keys.log
    done
    export PFLEET_KEY=$PWD/reader.key
}

other_than() {
    if [[ $1 == state ]]; then echo peer; else echo state; fi
}

# aggregator_of HOST: state or peer, by the last word in its agent's log.
aggregator_of() {
    case $(sed -n 's/.*: sending to //p' "$1.log" | tail -n 1) in
    "${ADDRESS_OF[state]}") echo state ;;
    "${ADDRESS_OF[peer]}") echo peer ;;
    *) return 1 ;;
    esac
}

sends_to() {
    [[ $(aggregator_of "$1") == "$2" ]]
}

# has_stored STATE HOST
has_stored() {
    pfleet hosts -i "$1/fleet.db" --host "$2"
}

# start_source HOST: a chaos_agent, which makes a batch every 20 ms. Sets HOME_OF_SOURCE, once that
# aggregator has stored one.
start_source() {
    mkdir "$1"
    start "$1.log" chaos_agent agent.key "$BOTH" "$1" "$1" 20
    SOURCE_PID=$STARTED_PID
    wait_until aggregator_of "$1"
    HOME_OF_SOURCE=$(aggregator_of "$1")
    wait_until has_stored "$HOME_OF_SOURCE" "$1"
}

# assert_delivered HOST: ends the source. The two databases together hold its ledger. A batch whose
# ack was lost is in both, and is taken once, as a store that they shared would have.
assert_delivered() {
    wait_until has_stored "$(other_than "$HOME_OF_SOURCE")" "$1"
    touch "$1/finish"
    wait_until has_ended "$SOURCE_PID"
    stop "$SOURCE_PID"
    pfleet backup -i state/fleet.db state.db
    pfleet backup -i peer/fleet.db peer.db
    pfleet import -o merged.db state.db peer.db
    assert_ledgers merged.db "$1/ledger"
}

# lock_store STATE [SENDER]: its aggregator says "try later" to batches until ./locked is removed.
# The process SENDER is paused meanwhile, or its batches might never leave the lock free.
lock_store() {
    (($# == 1)) || kill -STOP "$2"
    start lock.log sqlite3 "$1/fleet.db" '.timeout 5000' 'BEGIN IMMEDIATE' \
        '.system touch locked; while [ -e locked ]; do sleep 0.05; done'
    wait_until test -e locked
    (($# == 1)) || kill -CONT "$2"
}
