# shellcheck shell=bash
# What the tests of captures share. They also load helpers and collecting.
# shellcheck disable=SC2154,SC2034

# start_agents NAME[:FLAG]...: returns once the aggregator knows them, and fills AGENTS with pids.
start_agents() {
    local agent flags

    needs_root
    declare -gA AGENTS
    if [[ ! -e operator.key ]]; then
        start_fleet
        add_key operator operator
    fi
    for agent in "$@"; do
        read -ra flags <<<"${agent//:-/ -}"
        start_agent "${flags[@]}" --call-graph none
        AGENTS[${flags[0]}]=$AGENT_PID
    done
    for agent in "$@"; do
        wait_until grep -q 'sending to' "${agent%%:*}.log"
    done
}

CAPTURE=(pfleet record --key operator.key --call-graph none)

# capture FLAG...: through bats' run.
capture() {
    run --separate-stderr "${CAPTURE[@]}" "$@"
    echo "$stderr"
}

# start_capture NAME HOSTS FLAG...: in the background until it is stopped; sets CAPTURE_PID.
start_capture() {
    local host

    start "$1.log" "${CAPTURE[@]}" --capture "$1" --host "$2" --for 5m "${@:3}"
    CAPTURE_PID=$STARTED_PID
    for host in ${2//,/ }; do
        wait_until grep -q "started the capture $1" "$host.log"
    done
}

hosts_of() {
    pfleet report --json "$@" | jq -r '.hosts | join(" ")'
}
