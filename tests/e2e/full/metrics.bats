#!/usr/bin/env bats
# /metrics, as Prometheus's own checker sees it.

load ../helpers
load ../web

# Installing Debian's package would start a service, so it is only unpacked.
setup_file() {
    local home=$PFLEET_BUILD/prometheus

    if [[ ! -x $home/usr/bin/promtool ]]; then
        (cd "$BATS_FILE_TMPDIR" && apt-get download -qq prometheus)
        dpkg-deb --extract "$BATS_FILE_TMPDIR"/prometheus_*.deb "$home"
    fi
    export PROMTOOL=$home/usr/bin/promtool
}

@test "promtool accepts the metrics of a fleet, of odd names, and of no data" {
    make_fleet fleet pfleet.db $(($(date +%s) - 120))
    pfleet record --append --name $'a"b\\c\nd\xff 日本' --label 'service="x"' -- true
    start_web
    get /metrics --fail >fleet
    grep -F 'pfleet_event_rate{host="web1",event="cache-misses",cpu_kind="Intel"} 100000' fleet
    grep -F 'service="\"x\""' fleet
    "$PROMTOOL" check metrics <fleet
    get '/metrics?host=none' --fail >empty
    "$PROMTOOL" check metrics <empty
}

@test "promtool accepts the manual's alerts" {
    # shellcheck disable=SC2016 # a fence, not a command
    sed -n '/^groups:/,/^```/p' "$PFLEET_ROOT/docs/guides/prometheus.md" | sed '$d' >rules.yml
    run -0 "$PROMTOOL" check rules rules.yml
    assert_contains "$output" "2 rules found"
}
