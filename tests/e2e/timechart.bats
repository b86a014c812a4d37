#!/usr/bin/env bats
# The timechart, of scenes whose every number is known.
# shellcheck disable=SC2154

load helpers

START=1798200000 # 2026-12-25 12:00 UTC

# box TOOLTIP: the x, width and height of the rectangles whose tooltip starts so.
box() {
    grep -F "><title>$1" timechart.svg | awk -F '"' '{ print $2 + 0, $6 + 0, $8 + 0 }'
}

@test "each host has a lane on one scale, and a gap where it has no samples" {
    make_fleet fleet pfleet.db "$START"
    pfleet timechart --bucket 10s
    xmllint --noout timechart.svg
    # The range is 70 s, over 1,080 pixels.
    assert_equal "$(box 'postgres: 1 cores; db1 at')" $'53 154 240\n979 154 240'
    assert_equal "$(box 'shop: 0.5 cores; web2 at 2026-12-25 12:01:00')" "979 154 120"
    assert_equal "$(grep -c '<title>[a-z0-9]* at ' timechart.svg)" 6
    assert_contains "$(<timechart.svg)" '>12:00:30</text>'
    assert_contains "$(<timechart.svg)" 'prefers-color-scheme: dark'
}

@test "a bucket finer than the batches does not shrink them" {
    make_fleet fleet pfleet.db "$START"
    pfleet timechart --bucket 100ms
    assert_equal "$(box 'postgres: 1 cores; db1 at')" $'53 154 240\n979 154 240'
}

@test "a host that is silent throughout keeps an empty lane" {
    make_fleet silent pfleet.db "$START"
    pfleet timechart --since "@$((START + 60))"
    assert_contains "$(<timechart.svg)" '>web17</text>'
    assert_prints_nothing box 'web17 at'
    assert_equal "$(box 'web1 at' | wc -l)" 6
}

@test "light commands are drawn together" {
    for i in {1..12}; do
        printf 'c%d 1 [000] %d.0: %d cpu-clock: \n\t1 f (a)\n\n' "$i" $((100 + i / 12)) "${i}0000000"
    done >many.perf
    pfleet import many.perf
    pfleet timechart --bucket 1d
    assert_equal "$(box 'c5: ' | wc -l) $(box 'c4: ' | wc -l)" "1 0"
    # c1 to c4 weigh as much as c10.
    assert_equal "$(box '[others]: ')" "$(box 'c10: ')"
}

@test "an aggregator gives the same numbers, of the clock unless -e names another event" {
    serve_scene fleet
    pfleet timechart --key reader.key --bucket 1m --json >chart.json
    assert_equal "$(jq -c '[.events[] | .event, (.rows[] | [.host, .comm, .cores])] | unique' chart.json)" \
        "$(pfleet timechart -i fleet.db --bucket 1m --json |
            jq -c '[.events[] | .event, (.rows[] | [.host, .comm, .cores])] | unique')"
    jq -e '(.events | length == 1) and (.events[0].rows | length == 6 and .[0].cores == 1)' chart.json
    run -0 pfleet timechart -i fleet.db -e page-faults -o -
    assert_contains "$output" "postgres: 600"
}

@test "odd names stay text" {
    for scene in hostile markup; do
        make_fleet "$scene" "$scene.db" "$START"
        pfleet timechart -i "$scene.db"
        xmllint --noout timechart.svg
        run -1 grep -E $'<script|<img|\033' timechart.svg
    done
}

@test "what cannot be drawn is refused" {
    make_fleet fleet pfleet.db "$START"
    assert_fails 2 "end the name in .svg" pfleet timechart -o chart.png
    assert_fails 2 "only one of -o and --json" pfleet timechart -o chart.svg --json
    assert_fails 1 "nosuch" pfleet timechart --comm nosuch
    echo 'main;f 3' | pfleet import -o folded.db -
    assert_fails 1 "no duration" pfleet timechart -i folded.db
    [[ ! -e timechart.svg ]]
}
