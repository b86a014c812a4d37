# The benchmark's phases. Each leaves figures for the table.
# shellcheck disable=SC2154 # tests/bench/fleet sets hosts, seconds, names, hostile, call_sites and until

# start_load NAME HOSTS SECONDS UNTIL PROGRAM [ARGUMENT...]: in the background, where a signal
# to this script finds it.
start_load() {
    local flags=(--until "@$4")

    ((!hostile)) || flags+=(--hostile)
    ((!call_sites)) || flags+=(--call-sites)
    "${@:5}" "$2" "$3" "$names" "${flags[@]}" >"$1.out" &
}

# finish_load PID NAME: keeps what it printed as figures whose names begin with NAME.
finish_load() {
    local output=$2.out

    wait "$1" || die "the phase '$2' failed; the aggregator's log ends: $(tail -5 aggregator.log)"
    note_lines "$2" <"$output"
}

run_load() {
    start_load "$@"
    finish_load $! "$1"
}

measure_shape() {
    run_load shape "$hosts" "$seconds" "$until" fleet_shape
}

send_history() {
    local began=$EPOCHREALTIME

    say "sending $hosts hosts' $seconds s"
    run_load sent "$hosts" "$seconds" "$until" fleet_send agent.key
    note ingest_wall "$EPOCHREALTIME - $began"
}

# On the load's first service and its last 15 minutes.
start_baseline() {
    start_load baseline $((hosts < 50 ? hosts : 50)) $((seconds < 900 ? seconds : 900)) "$until" \
        fleet_baseline baseline.db
    baseline=$!
}

finish_baseline() {
    finish_load "$baseline" baseline
}

measure_ingest() {
    say "waiting for roll-ups"
    wait_for_rollups
    note ingest "$(figure sent_samples) / $(serving_cpu_ns) * 1e9"
    note ingest_with_upkeep "$(figure sent_samples) / $(aggregator_cpu_ns) * 1e9"
}

measure_disk() {
    bytes_by_tier state/fleet.db | note_lines disk
}

# As text, since the weight has more digits than a double.
check_totals() {
    local sent stored

    sent="$(figure sent_samples) $(figure sent_weight)"
    stored=$(pfleet report --json --top 1 --since "@$((until - seconds))" --until "@$until" |
        awk -F '[:, ]+' '/"(samples|period)":/ && found++ < 2 { print $3 }' | paste -sd ' ')
    [[ $stored == "$sent" ]] || die "sent the samples and weight $sent, but the report has $stored"
}

# The length of the range that stands for the last hour.
hour_seconds() {
    echo $((seconds < 3600 ? seconds : 3600))
}

# query SECONDS VERB [ARGUMENT...]: asks about the end of the history.
query() {
    pfleet "${@:2}" --since "@$((until - $1))" --until "@$until" >/dev/null 2>errors
}

# time_query NAME SECONDS VERB [ARGUMENT...]: notes the medians of 3 runs, as NAME for the CPU
# seconds of the CLI and the aggregator together, and as NAME_wall; or else NAME_failed.
time_query() {
    local TIMEFORMAT='%3R %3U %3S' cpus=() walls=() before wall user system

    rm -f "figures/$1"{,_wall,_failed}
    while ((${#cpus[@]} < 3)); do
        before=$(serving_cpu_ns)
        if ! { time query "${@:2}"; } 2>took; then
            say "the query '$1' failed: $(<errors)"
            assert_running
            note "$1_failed" 1
            return
        fi
        read -r wall user system <took
        cpus+=("$(calculate "($(serving_cpu_ns) - $before) / 1e9 + $user + $system")")
        walls+=("$wall")
    done
    note "$1" "$(median "${cpus[@]}")"
    note "$1_wall" "$(median "${walls[@]}")"
}

measure_queries() {
    local hour windows top=(report --sort 'dso,sym' --top 20) all tenth

    say "querying"
    hour=$(hour_seconds)
    read -ra all <figures/shape_hosts
    time_query bare "$hour" report --top 20
    time_query top "$hour" "${top[@]}"
    time_query all_rows "$hour" report
    time_query unit "$hour" report --top 20 --unit "$(figure shape_unit)"
    time_query focus "$hour" report --top 20 --focus "$(figure shape_function)"
    time_query export "$hour" export
    time_query host "$hour" report --top 20 --host "${all[0]}"
    time_query host_export "$hour" export --host "${all[0]}"
    time_query stat "$hour" stat --event cache-misses --top 10
    if ((hour >= 100)); then
        windows=$(((hour + 99) / 100))
        time_query tenth_of_range $((windows * 10)) "${top[@]}"
    fi
    if ((hosts >= 10)); then
        tenth=$(IFS=, && echo "${all[*]:0:(hosts + 9) / 10}")
        time_query tenth_of_hosts "$hour" "${top[@]}" --host "$tenth"
    fi
}

keep_querying() {
    while [[ ! -e enough ]]; do
        query "$(hour_seconds)" report --top 20 && query "$(hour_seconds)" export || return
    done
}

# The hosts go on with the window that has just ended, or else with the first after the history.
measure_acks() {
    local since=$((EPOCHSECONDS - 10 > until ? EPOCHSECONDS - 10 : until)) queries

    say "timing acks for $live_seconds s"
    rm -f enough
    keep_querying &
    queries=$!
    run_load live "$hosts" "$live_seconds" $((since + live_seconds)) fleet_send agent.key --real-time
    touch enough
    if ! wait "$queries"; then
        say "a query failed while acks were timed: $(<errors)"
        note live_ack_p99_ms_failed 1
    fi
}

measure_memory() {
    note peak_mb "$(aggregator_peak_kb) * 1024 / 1e6"
}

measure_day() {
    if [[ ! -e extended ]]; then
        stop_aggregator
        extend_to_a_day state/fleet.db
        touch extended
        start_aggregator
        wait_for_rollups
    fi
    say "querying 24 h"
    time_query day_bare 86400 report --top 20
    time_query day_top 86400 report --sort dso,sym --top 20
    time_query day_stat 86400 stat --event cache-misses --top 10
}
