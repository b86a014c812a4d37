#!/usr/bin/env bash
# Runs 20 agents and an aggregator through faults, and checks that the store then holds exactly what
# was spooled. It needs root, and the build's bin/ and tests/ in PATH.
#
#   tests/chaos/run.sh SEED FAULTS
#
# The seed fixes the faults, their victims and the pauses between them. All of it happens in network,
# mount and process namespaces of its own, which end with it.
set -euo pipefail

if (($# != 2)); then
    echo "usage: tests/chaos/run.sh SEED FAULTS" >&2
    exit 2
fi
if (($$ != 1)) || [[ -z ${CHAOS_IS_CONFINED:-} ]]; then
    CHAOS_IS_CONFINED=1 exec unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

# shellcheck source=tests/chaos/ledger.bash
source "$(dirname "$0")/ledger.bash"

readonly SEED=$1 FAULTS=$2 AGENTS=20 RACKS=4 PACE_MS=150 PATIENCE_SECONDS=120
readonly FIRST_SECOND=$((EPOCHSECONDS - 43200)) # late, but far from expiring during the run

agents=()
aggregator=
mends=() # by step: the commands that end faults
declare -A counts

die() {
    echo "chaos: seed $SEED: $*" >&2
    tail -n 5 ./*.log >&2
    exit 1
}

wait_until() {
    local deadline=$((SECONDS + PATIENCE_SECONDS))

    until "$@"; do
        ((SECONDS < deadline)) || die "gave up waiting for: $*"
        sleep 0.05
    done
}

has_ended() {
    ! kill -0 "$1" 2>/dev/null
}

# The aggregator is in this namespace. Each rack of agents has its own, and 192.0.2.0/24's Nth /30.
hub_address() {
    echo "192.0.2.$((4 * $1 + 1))"
}

rack_address() {
    echo "192.0.2.$((4 * $1 + 2))"
}

build_world() {
    local rack

    mount -t tmpfs chaos /run
    mkdir -p /run/chaos/disk
    cd /run/chaos
    mount -t tmpfs -o size=96m chaos disk
    for ((rack = 0; rack < RACKS; rack++)); do
        ip netns add "rack$rack"
        ip link add "rack$rack" up type veth peer name uplink netns "rack$rack"
        ip address add "$(hub_address "$rack")/30" dev "rack$rack"
        ip -n "rack$rack" address add "$(rack_address "$rack")/30" dev uplink
        ip -n "rack$rack" link set uplink up
    done
    pfleet key add agents --role agent --state disk/state -o agent.key 2>/dev/null
}

start_agent() {
    local rack=$(($1 % RACKS))

    nsenter --net="/run/netns/rack$rack" chaos_agent agent.key "$(hub_address "$rack"):7420" \
        "host$1" "host$1" "$PACE_MS" "$FIRST_SECOND" 2>>"host$1.log" &
    agents[$1]=$!
}

start_aggregator() {
    pfleet-aggregator --state disk/state --listen :7420 2>>aggregator.log &
    aggregator=$!
}

# reap PID STATUS...: any other status is a crash that no fault asked for.
reap() {
    local status=0

    wait "$1" 2>/dev/null || status=$?
    [[ " ${*:2} " == *" $status "* ]] || die "process $1 ended with status $status"
}

# It cannot start on a full disk, and is tried again as a service manager would.
restart_aggregator() {
    kill -"$1" "$aggregator" 2>/dev/null || true
    reap "$aggregator" 0 1 137 143
    start_aggregator
}

keep_aggregator_up() {
    ! has_ended "$aggregator" || restart_aggregator 0
}

# mend_later COMMAND...: within the next 12 steps.
mend_later() {
    mends[step + 1 + RANDOM % 12]+="$*;"
}

fault_kill_agent() {
    local i=$((RANDOM % AGENTS))

    kill -KILL "${agents[i]}"
    reap "${agents[i]}" 137
    start_agent "$i"
}

fault_kill_aggregator() {
    restart_aggregator KILL
}

fault_stop_aggregator() {
    restart_aggregator TERM
}

# Packets vanish in one direction, so batches may arrive while their acks do not.
fault_partition() {
    local rack=$((RANDOM % RACKS)) ip=(ip) address

    address=$(rack_address "$rack")
    if ((RANDOM % 2)); then
        ip=(ip -n "rack$rack")
        address=$(hub_address "$rack")
    fi
    "${ip[@]}" route add blackhole "$address" metric "$step"
    mend_later "${ip[@]}" route delete blackhole "$address" metric "$step"
}

fill_disk() {
    cat /dev/zero >>disk/filler 2>/dev/null || true
}

fault_full_disk() {
    fill_disk
    mend_later rm -f disk/filler
}

fault_duplicate() {
    kill -USR1 "${agents[RANDOM % AGENTS]}"
}

run_faults() {
    local step fault
    local deck=(kill_agent{,,,,,,} duplicate{,,,,} partition{,,,} kill_aggregator{,} stop_aggregator
        full_disk{,})

    RANDOM=$SEED
    for ((step = 0; step < FAULTS; step++)); do
        eval "${mends[step]:-}"
        unset 'mends[step]'
        keep_aggregator_up
        fault=${deck[RANDOM % ${#deck[@]}]}
        "fault_$fault"
        counts[$fault]=$((${counts[$fault]:-0} + 1))
        printf -v pause '0.%03d' $((RANDOM % 120))
        sleep "$pause"
    done
    eval "${mends[*]}"
}

# Whatever the seed, one commit meets a full disk.
start_fleet() {
    local i

    start_aggregator
    wait_until grep -qs 'listening on' aggregator.log
    fill_disk
    for ((i = 0; i < AGENTS; i++)); do
        start_agent "$i"
    done
    wait_until grep -q 'the disk is full' aggregator.log
    rm disk/filler
}

has_drained() {
    keep_aggregator_up
    has_ended "$1"
}

finish_fleet() {
    local i

    for ((i = 0; i < AGENTS; i++)); do
        mkdir -p "host$i"
        touch "host$i/finish"
    done
    for i in "${agents[@]}"; do
        wait_until has_drained "$i"
        reap "$i" 0
    done
    kill -KILL "$aggregator" # what it has acked must not depend on a clean end
    reap "$aggregator" 137
}

check_store() {
    local database=disk/state/fleet.db

    assert_ledgers "$database" host*/ledger || die "the store differs from the ledgers"
    [[ $(pfleet hosts -i "$database" --json | jq -c .notices) == '[]' ]] ||
        die "a host is flagged"
    [[ $(sqlite3 "$database" 'PRAGMA integrity_check') == ok ]] || die "the database is damaged"
    ! grep -A 20 -E 'Sanitizer|runtime error' ./*.log >&2 || die "a sanitizer complains"
}

trap '' USR1 # for an agent that has yet to ask for it
build_world
start_fleet
run_faults
finish_fleet
check_store
echo "chaos: seed $SEED: $(cat host*/ledger | wc -l) batches stored exactly once in $SECONDS s, through:"
for fault in "${!counts[@]}"; do
    echo "  ${counts[$fault]} $fault"
done | sort -rn
