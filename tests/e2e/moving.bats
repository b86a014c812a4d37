#!/usr/bin/env bats
# `pfleet import --key` moves one aggregator's database into another.
# shellcheck disable=SC2154 # bats' run sets stderr

load helpers
load collecting

serve_empty() {
    start_aggregator
    add_key operator operator
}

has_only_summaries() {
    pfleet export -i old/fleet.db --since 30d 2>&1 | grep -q "before $1.* have expired"
}

# answers SOURCE SINCE
answers() {
    local from=("$1" --since "$2" --json) rows='del(.source, .since, .until, .notices)'

    pfleet export "$1" --since "$2" --root host,label.service,unit | sort
    pfleet report "${from[@]}" --sort host,comm,dso,sym --children | jq "$rows"
    pfleet stat "${from[@]}" | jq "$rows"
    pfleet trace "${from[@]}" --sort host,syscall | jq "$rows"
    pfleet hist "${from[@]}" | jq "$rows"
    pfleet report "$1" --json --capture stall --sort pid,srcline | jq "$rows"
}

@test "every tier with stacks moves once, and the summaries are told of" {
    local start=$((EPOCHSECONDS / 3600 * 3600 - 490 * 3600)) kept
    kept=$((start + 7 * 20 * 3600 + 3600)) # the last of its hours that is over 14 days old

    mkdir old
    make_fleet weeks old/fleet.db "$start"
    start_aggregator old
    serve_empty
    assert_fails 1 'pfleet backup' pfleet import --key operator.key old/fleet.db
    WAIT_SECONDS=40 wait_until has_only_summaries "$(date -d "@$kept" '+%F %H')"
    stop "${STARTED[0]}"

    # A run that is cut short, and then one that may write no temporary file.
    add_key partial agent --hosts 'web*'
    assert_fails 1 'the same command goes on' pfleet import --key partial.key old/fleet.db
    run -0 prlimit --fsize=0 pfleet import --key operator.key old/fleet.db
    assert_contains "$output" "summaries from $(date -d "@$start" '+%F %H')"
    assert_contains "$output" "250,464 samples and the counters of db1, web1, web2"
    expected=$(answers --input=old/fleet.db "@$kept")
    assert_equal "$(answers --key=operator.key 30d)" "$expected"

    pfleet backup -i old/fleet.db copy.db
    pfleet import --key operator.key --label moved=yes copy.db
    assert_equal "$(answers --key=operator.key 30d)" "$expected"
}

@test "different files are never taken for each other, nor what two copies have gained" {
    echo 'f 1' | pfleet import -o one.db --time @1000 -
    echo 'g 1' | pfleet import -o other.db --time @1000 -
    cp one.db copy.db
    echo 'h 2' | pfleet import -o one.db --time @1000 -
    echo 'i 3' | pfleet import -o copy.db --time @1000 -

    pfleet import one.db other.db copy.db
    assert_equal "$(pfleet export | sort | xargs)" 'f 1 g 1 h 2 i 3'
}

@test "batches that are too old to be taken hold up no others" {
    local start=$((EPOCHSECONDS - 40 * 86400))
    is_refused() {
        echo 'f 1' | pfleet import --key operator.key --time "@$((start + 90))" - 2>&1 | grep 'too long ago'
    }

    make_fleet fleet ancient.db "$start"
    make_fleet fleet recent.db $((EPOCHSECONDS - 600))
    serve_empty
    wait_until is_refused

    assert_fails 1 '6 of 12 batches were refused' pfleet import --key operator.key ancient.db recent.db
    assert_equal "$(pfleet export --key operator.key)" "$(pfleet export -i recent.db)"
}

@test "supplied symbols move too" {
    build split.debug split.c -g
    strip -o split split.debug
    record -- ./split 100
    pfleet symbols add split.debug
    serve_empty

    pfleet import --key operator.key pfleet.db
    assert_contains "$(pfleet export --key operator.key)" ';sixty'
    assert_equal "$(pfleet export --key operator.key --root srcline | sort)" "$(pfleet export --root srcline | sort)"
}
