#!/usr/bin/env bats
# Every viewing verb takes the same selectors, fails alike, and answers in the same forms.
# shellcheck disable=SC2086,SC2154 # a verb is several words; bats' run sets stderr

load helpers

TABLES=(report stat 'diff --base-since 1h' outliers hist trace kmem hosts captures list)
OF_STACKS=(report stat export 'flame -o -' 'diff --base-since 1h' outliers 'timechart -o -' list)
OF_HISTOGRAMS=(hist trace 'heatmap -o -')
OF_TASKS=("${OF_STACKS[@]}" "${OF_HISTOGRAMS[@]}" kmem)
ALL=("${OF_TASKS[@]}" hosts)

@test "a mistake gets one message and status from every verb" {
    local turn=0 sources=(--input=minutes.db --key=reader.key)
    # all_fail STATUS TEXT FLAGS VERB...
    all_fail() {
        for verb in "${@:4}"; do
            assert_fails "$1" "$2" pfleet $verb "${sources[turn++ % 2]}" $3
        done
    }

    serve_scene minutes
    all_fail 1 "no host matches 'nope'" '--host nope' "${ALL[@]}" 'annotate main'
    all_fail 1 "did you mean 'stall'?" '--capture stal' "${ALL[@]}"
    all_fail 2 "the range is empty" '--since 1h --until 2h' report hist hosts captures
    all_fail 1 "no comm matches 'nope'" '--comm nope' "${OF_TASKS[@]}"
    all_fail 2 "did you mean 'cpu-clock'?" '-e cpu-clok' "${OF_STACKS[@]}"
    all_fail 2 "a histogram has no stacks" '--focus main' "${OF_HISTOGRAMS[@]}"
    all_fail 2 "times select here" '--comm shop' hosts captures
    all_fail 2 "times select here" '-e cpu-clock' hosts captures
    all_fail 2 "add --sort time" '--bucket 1m' report stat hist trace
    all_fail 2 "did you mean 'retire'?" 'retir web1' hosts
    all_fail 1 "no stored event matches" 'nope' list
}

@test "JSON has the same outer members, and tells of a host that matches nothing" {
    serve_scene minutes
    for verb in report stat flame 'diff --base-since 1h' outliers hist trace kmem timechart hosts list; do
        run -0 --separate-stderr pfleet $verb --key reader.key --host web1,wbe2 --json
        echo "$verb: $stderr"
        assert_contains "$stderr" "no host matches 'wbe2'"
        jq -e --arg source "$AGGREGATOR_ADDRESS" '
            .source == $source and .since < .until and .missing_hosts == [] and
            (.hosts | map(.host? // .)) == ["web1"] and any(.notices[]; test("wbe2"))' <<<"$output"
    done
}

@test "CSV is a header and rows of its width, and --top cuts them" {
    # count_rows VERB FLAG...
    count_rows() {
        pfleet $1 -i minutes.db --csv "${@:2}" >table.csv
        sqlite3 :memory: '.import --csv table.csv t' 2>complaints && assert_empty "$(<complaints)" &&
            tail -n +2 table.csv | wc -l
    }

    make_fleet minutes minutes.db $((EPOCHSECONDS - 600))
    for verb in "${TABLES[@]}"; do
        [[ $verb != hist ]] || verb='hist --sort host'
        all=$(count_rows "$verb")
        top=$(count_rows "$verb" --top 1)
        echo "$verb: $top of $all"
        case $verb in
        outliers | captures | kmem) ((top == all && all <= 1)) ;;
        *) ((0 < top && top < all)) ;;
        esac
    done
}

@test "diff and flame refuse the same sides" {
    make_fleet fleet fleet.db 1800000000
    make_fleet deploy deploy.db 1800000000
    echo 'main 1' | pfleet import -o folded.db -
    echo 'main 1' | pfleet import -o other.db --event other -
    for verb in diff 'flame -o -'; do
        assert_fails 1 "no event in common" pfleet $verb folded.db deploy.db
        assert_fails 1 "add -e 'other' --base-event 'samples'" pfleet $verb folded.db other.db
        assert_fails 2 "no unit in common" pfleet $verb -i fleet.db -e cpu-clock --base-event page-faults
        pfleet $verb folded.db other.db -e other --base-event samples >/dev/null
    done
}
