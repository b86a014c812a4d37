#!/usr/bin/env bats
# Selecting one name exactly: backslashes in globs and lists, and a function in one binary.

load helpers
load clickhouse

# selects SAMPLES FLAG...
selects() {
    echo "${*:2}" # shown if the test fails
    assert_equal "$(pfleet report --json "${@:2}" | jq -e '.events[0].samples')" "$1"
}

# The scene "lookalikes" has 500 samples on the host web*, and 300 on web1.
check_selectors() {
    selects 800 --host 'web*'
    selects 500 --host 'web\*'
    selects 500 --label 'zones=eu\,us'
    selects 300 --label 'zones=eu,us'
    selects 500 --kernel '6.1\,a'
    selects 500 --cpu-model 'Xeon\*'
    selects 500 --comm 'job\?\ '
    selects 500 --exe 'a\,b'
    selects 500 --unit 'a\\x2d\*.service'
    selects 300 --unit 'a\x2db.service'
    selects 500 --cgroup '/system.slice/a\\x2d\*.service'
    selects 50 --dso '[unknown]'
    selects 4 --sym 'Vec::operator\*,Vec::operator\,'
    selects 16 --focus 'main.(\*Cart).Total'
    assert_equal "$(pfleet report --json --callers 'Vec::operator\,' | jq -c '[.events[0].rows[].samples]')" '[3,3]'
    selects 350 --focus checksum
    selects 200 --focus checksum --focus-dso libb.so
    selects 150 --focus checksum --focus-dso 'liba*,[unknown]'
    assert_fails 1 "no function matches 'main' in the binary 'liba.so'" \
        pfleet report --focus main --focus-dso liba.so
    assert_equal "$(pfleet diff --json --focus checksum --focus-dso libb.so --base-focus-dso liba.so |
        jq -e '.events[0].total.ratio')" 2
}

@test "an escaped name selects itself alone, in every selector" {
    make_fleet lookalikes pfleet.db 1800000000
    check_selectors
    assert_fails 2 "--focus-dso needs --focus" pfleet report --focus-dso liba.so
}

@test "an escaped name selects itself alone in ClickHouse" {
    start_cluster 0
    start_aggregators
    make_fleet lookalikes scene.db $((EPOCHSECONDS - 600))
    pfleet import --key agent.key scene.db
    check_selectors
}

@test "an event's name can be escaped" {
    echo "main 7" | pfleet import --event 'hits,misses' -
    echo "main 9" | pfleet import --event hits -
    selects 7 -e 'hits\,misses'
}

@test "the names that the command line passes on or suggests are escaped" {
    make_fleet lookalikes pfleet.db 1800000000
    assert_fails 1 "try 'main.(\\*Cart).Total'" pfleet report --sym 'main.(\*Cart).Totl'
    # The base is every other host, and web* among those is not a pattern.
    assert_equal "$(pfleet diff --json --host web1 --base-host '*' | jq -c .base.hosts)" '["web*"]'
}
