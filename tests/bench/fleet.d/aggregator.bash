# The aggregator under test, which serves ./state on loopback, and what it uses.

# shellcheck disable=SC2154
build_benchmarks() {
    "$root/deploy/setup.sh" --no-build sqlite3
    cmake -S "$root" -B "$root/build" -DPFLEET_TESTS=ON >/dev/null
    cmake --build "$root/build" --parallel "$(nproc)" >&2 \
        --target pfleet pfleet-aggregator cpu_used fleet_{baseline,send,shape}
    PATH=$root/build/bin:$root/build/tests:$PATH
}

# stop PID...: ends jobs of this shell.
stop() {
    (($# > 0)) || return 0
    kill "$@" 2>/dev/null || true
    wait "$@" 2>/dev/null || true
}

assert_running() {
    kill -0 "$aggregator" 2>/dev/null || die "the aggregator has ended: $(tail -5 aggregator.log)"
}

# start_aggregator [FLAG...]: the port is new each time, and so are the keys that name it.
# shellcheck disable=SC2120
start_aggregator() {
    local role

    : >aggregator.log
    pfleet-aggregator --state state --listen 127.0.0.1:0 --retain batch=2d "$@" 2>aggregator.log &
    aggregator=$!
    until grep -q 'listening on' aggregator.log; do
        assert_running
        sleep 0.05
    done
    for role in agent reader; do
        rm -f "$role.key"
        pfleet key add "$role-$aggregator" --role "$role" --state state -o "$role.key" 2>errors ||
            die "$(<errors)"
    done
    export PFLEET_KEY=$PWD/reader.key
}

stop_aggregator() {
    stop "$aggregator"
}

aggregator_cpu_ns() {
    cpu_used "$aggregator"
}

maintenance_cpu_ns() {
    local task name ns=0

    for task in "/proc/$aggregator"/task/*; do
        if read -r name 2>/dev/null <"$task/comm" && [[ $name == maintenance ]]; then
            read -r ns _ <"$task/schedstat"
        fi
    done
    echo "$ns"
}

# Without roll-ups, which run whenever a window ends.
serving_cpu_ns() {
    echo $(($(aggregator_cpu_ns) - $(maintenance_cpu_ns)))
}

aggregator_peak_kb() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$aggregator/status"
}

# The level and the job together give the length of the period; one that has not ended may wait.
wait_for_rollups() {
    local due='SELECT count(*) FROM todo WHERE start_ns / 1e9 + 15 + CASE level + job
                   WHEN 0 THEN 60 WHEN 1 THEN 300 WHEN 2 THEN 3600 ELSE 86400 END < unixepoch()'

    while (($(sqlite3 -readonly state/fleet.db "$due") > 0)); do
        sleep 0.25
        assert_running
    done
}
