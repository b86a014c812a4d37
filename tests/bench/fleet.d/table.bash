# The figures beside their targets.
# shellcheck disable=SC2154 # tests/bench/fleet sets hosts, seconds, names and hostile
#
# Only what was measured is judged. A load smaller than a target's can miss it but not meet it, a
# larger one can do neither, and the hostile load has a target only for memory.

missed=0

print_row() {
    printf '%-42s %14s %14s  %s\n' "$@" | sed 's/ *$//'
}

is_true() {
    [[ $(calculate "$1") == 1 ]]
}

# row LABEL FIGURE FORMAT [TARGET [SCALE [REMARK]]]: TARGET is like '<= 60'. SCALE is how many times
# larger the target's load is than this one, or 0 if the figure is not to be judged.
# shellcheck disable=SC2059 # the caller's format
row() {
    local format=$3 target=${4:-} scale=${5:-1} result='not measured' verdict=''

    if has_figure "$2_failed"; then
        result=failed verdict=MISSED
    elif has_figure "$2"; then
        is_true "$(figure "$2") >= 0" || die "$2 is $(figure "$2"); the benchmark measured it wrongly"
        result=$(printf "$format" "$(figure "$2")")
        if [[ $target ]] && is_true "$scale >= 1 && (!$hostile || \"$2\" == \"peak_mb\")"; then
            if ! is_true "$(figure "$2") $target"; then
                verdict=MISSED
            elif is_true "$scale == 1"; then
                verdict=met
            fi
        fi
    fi
    [[ $verdict != MISSED ]] || missed=$((missed + 1))
    print_row "$1" "$result" "${target:+${target% *} $(printf "$format" "${target#* }")}" \
        "$(printf '%-7s%s' "$verdict" "${6:-}")"
}

# query_row LABEL FIGURE [SECONDS_MAX [SCALE [REMARK]]]
query_row() {
    local scale=${4:-1} remark=''

    if has_figure "$2"; then
        remark=$(printf 'wall %.3f s%s' "$(figure "$2_wall")" "${5:+; $5}")
        if is_true "$scale != 1"; then
            remark+=$(printf '; extrapolated: %.2f s' "$(calculate "$(figure "$2") * $scale")")
        fi
    fi
    row "$1" "$2" '%.3f s' "${3:+<= $3}" "$scale" "$remark"
}

# derive NAME NUMERATOR DENOMINATOR [FACTOR]: of two figures, if both are there.
derive() {
    rm -f "figures/$1"
    if has_figure "$2" && has_figure "$3"; then
        note "$1" "$(figure "$2") / $(figure "$3") * ${4:-1}"
    fi
}

# How many times larger an hour of 1,000 hosts is than this load's last hour.
fleet_scale() {
    calculate "1000 * 3600 / ($hosts * $(hour_seconds))"
}

print_load() {
    echo "$(nproc) CPUs,$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2)"
    echo "$hosts hosts for $seconds s, $names names$( ((!hostile)) || echo ', hostile'):" \
        "$(figure sent_samples) samples; the report's totals equal what was sent"
    echo "a batch: mean depth $(figure shape_depth);" \
        "$(figure shape_stacks_by_address) stacks by address," \
        "$(figure shape_stacks_by_function) by function; $(figure shape_nodes) nodes;" \
        "$(figure shape_functions) functions; made in $(figure shape_generator_ms) ms"
    echo "times are CPU time; \"extrapolated\" is scaled linearly to the target's load"
    echo
}

print_intake() {
    local scale

    scale=$(fleet_scale)
    row 'ingest, samples a CPU second' ingest %.0f '>= 500000' 1 \
        "$(printf 'wall %.0f s; %d refusals' "$(figure ingest_wall)" "$(figure sent_refusals)")"
    row '  with roll-ups' ingest_with_upkeep %.0f
    row 'ack p99 while queries run' live_ack_p99_ms '%.0f ms' '<= 500' "$scale" \
        "$(has_figure live_ack_p50_ms && printf 'p50 %.0f ms' "$(figure live_ack_p50_ms)")"
    row 'wire, a sample' sent_wire_bytes_per_sample '%.1f B' '<= 60'
    row 'peak RSS' peak_mb '%.0f MB' '<= 1000' "$scale"
}

# The year tier has its true size only once a whole day has been rolled up.
print_disk() {
    local file tier

    note stored "($(figure disk_batch) + $(figure disk_trees)) / $(figure sent_samples)"
    row 'disk, a sample: batch tier with its trees' stored '%.2f B' '<= 3.5'
    for file in figures/disk_*; do
        tier=${file#*_}
        derive "per_sample_$tier" "disk_$tier" sent_samples
        if [[ $tier == year ]]; then
            row '  year' per_sample_year '%.4f B' '<= 0.01' $((seconds >= 86400))
        else
            row "  $tier" "per_sample_$tier" '%.3f B'
        fi
    done
    if ! has_figure disk_year && ((seconds == 3600)); then
        derive per_sample_year disk_hour_pools sent_samples '1 / 24'
        row '  year' per_sample_year '%.4f B' '<= 0.01' 0 "extrapolated: a day's pools as large as an hour's"
    fi
}

print_queries() {
    local one_host fleet

    one_host=$(calculate "3600 / $(hour_seconds)")
    fleet=$(fleet_scale)
    query_row 'report --top 20' bare 0.5 "$fleet"
    query_row '  --sort dso,sym' top 0.5 "$fleet"
    query_row '  --unit' unit 3 "$fleet"
    query_row '  --focus' focus 3 "$fleet"
    query_row 'report, all rows' all_rows
    query_row 'export' export 2 "$fleet"
    query_row 'one host: report --top 20' host 0.15 "$one_host"
    query_row 'one host: export' host_export 0.15 "$one_host"
    query_row 'stat --top 10' stat
}

print_day() {
    local scale

    scale=$(calculate "1000 / $hosts")
    query_row '24 h: report --top 20' day_bare 1 "$scale" 'on replicated data'
    query_row '  --sort dso,sym' day_top 1 "$scale" 'on replicated data'
    query_row '24 h: stat --top 10' day_stat 0.2 "$scale" 'on replicated data'
}

print_ratios() {
    local growth remark

    derive range_ratio top tenth_of_range
    derive hosts_ratio top tenth_of_hosts
    row 'top-N: cost of ten times the range' range_ratio '%.1f x' '<= 10'
    row 'top-N: cost of ten times the hosts' hosts_ratio '%.1f x' '<= 10'

    growth=$(calculate "$hosts * $(hour_seconds) * 100 / $(figure baseline_samples)")
    derive faster baseline_top_seconds top "$growth"
    derive smaller baseline_bytes_per_sample stored
    remark="$(figure baseline_top_seconds) s for $(figure baseline_samples) samples"
    is_true "$growth == 1" || remark+='; extrapolated'
    row 'top-N: faster than the baseline' faster '%.1f x' '>= 50' \
        "$(calculate "$growth == 1")" "baseline: $remark"
    row 'disk: smaller than the baseline' smaller '%.1f x' '>= 8' 1 \
        "baseline: $(figure baseline_bytes_per_sample) B a sample"
}

# Each of LABEL=FIGURE, to four digits.
print_summary() {
    local pair

    for pair; do
        if has_figure "${pair#*=}"; then
            awk -v label="${pair%=*}" '{ printf $1 < 1e4 ? "%s=%.4g " : "%s=%.0f ", label, $1 }' \
                "figures/${pair#*=}"
        fi
    done
    echo "missed=$missed"
}

# Fails if a target is missed.
print_table() {
    print_load
    print_row measure result target ''
    print_intake
    print_disk
    print_queries
    ((seconds < 3600)) || print_day
    print_ratios
    echo
    print_summary samples_per_s=ingest ack_p99_ms=live_ack_p99_ms wire_B=sent_wire_bytes_per_sample \
        disk_B=stored rss_MB=peak_mb report_s=bare top_s=top export_s=export faster=faster \
        smaller=smaller range_x=range_ratio hosts_x=hosts_ratio
    ((missed == 0))
}
