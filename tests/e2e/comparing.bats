#!/usr/bin/env bats
# diff and outliers, on real recordings and on fleets whose truth is known.

# shellcheck disable=SC2154 # bats' run sets stderr
load helpers
load collecting

NOON=1798200000
MINUTE_1=@$((NOON + 60))

# holds FILTER: of the JSON in $output.
holds() {
    jq -e "def row(f): .events[0].rows[] | select(.sym == f);
           def flagged: [.events[0].rows[] | select(.significant) | .sym];
           def doubled: .significant and .ratio > 1.8 and .ratio < 2.2; $1" <<<"$output"
}

@test "diff finds the function that doubled in a rebuilt program, and a uniform doubling" {
    build shop shares.c
    record -o old.db -- ./shop 400 400 400
    build shop shares.c -O1
    record -o one.db -- ./shop 400 800 400
    record -o all.db -- ./shop 800 800 800

    run -0 --separate-stderr pfleet diff old.db one.db --json
    holds '.basis == "total" and .events[0].unit == "ns" and .gate_failed == null'
    holds 'flagged == ["render"] and (row("render") | doubled)'
    run -0 --separate-stderr pfleet diff old.db one.db --json --children
    holds '(row("respond") | .significant) and (row("parse") | .significant | not)'

    run -0 --separate-stderr pfleet diff old.db all.db --json
    holds '[.events[0].total, row("parse", "render", "store") | doubled] == [true, true, true, true]'

    run -3 --separate-stderr pfleet diff old.db one.db --fail-above 10%
    assert_contains "$output" "# Compared: totals of two recordings of a command"
    assert_contains "$stderr" "shop render (cpu-clock:u: "
    pfleet diff old.db one.db --fail-above 150%
    pfleet diff one.db old.db --fail-above 10%
    pfleet diff old.db old.db --fail-above 0
}

@test "functions without names match within a build, and are added up across builds" {
    build shop shares.c -s
    record -o old.db -- ./shop 100 100 0
    record -o same.db -- ./shop 100 300 0
    build shop shares.c -s -O1
    record -o new.db -- ./shop 100 300 0

    run -0 --separate-stderr pfleet diff old.db same.db --json --dso shop
    holds 'flagged | length == 1 and (.[0] | startswith("shop+0x"))'
    run -0 --separate-stderr pfleet diff old.db new.db --json --dso shop
    holds 'flagged == ["shop+[unnamed]"] and all(.events[0].rows[]; .sym | startswith("shop+0x") | not)'
    assert_contains "$stderr" "pfleet symbols add"
}

@test "--at and the twins compare per host and second, alike from a file and an aggregator" {
    local start=$(($(date +%s) - 600))
    mkdir state
    make_peers all 20 1.5 fleet.db "$start"
    make_peers all 20 1.5 state/fleet.db "$start"
    start_aggregator
    add_key reader reader

    run -3 --separate-stderr pfleet diff --key reader.key --at "@$((start + 60))" --window 1m \
        --json --fail-above 10 --top 2
    holds '.basis == "rate" and .gate_failed and flagged == ["f2"]'
    holds '.events[0] | .unit == "cores" and .paired and (.rows | length) == 2'
    holds 'row("f2") | .fails_gate and (.base / 0.05 - 1 | fabs) < 0.1 and (.ratio - 1.5 | fabs) < 0.1'
    assert_equal "$(jq .events <<<"$output")" "$(pfleet diff -i fleet.db --json --fail-above 10 \
        --top 2 --since "@$((start + 60))" --base-until "@$((start + 60))" | jq .events)"
}

@test "the base inherits the selectors that have no twin" {
    make_peers all 12 1.5 pfleet.db "$NOON"
    run -0 --separate-stderr pfleet diff --at "$MINUTE_1" --host 'web1?' --sym f2 --json
    holds '.base.hosts == ["web10", "web11", "web12"] and [.events[0].rows[].sym] == ["f2"]'
    run -0 --separate-stderr pfleet diff --host web1 --base-host web2,web3 --sym f1 --base-sym f0 --json
    holds '.hosts == ["web1"] and .base.hosts == ["web2", "web3"]'
    holds '(row("f0") | .new == 0 and .ratio == 0) and (row("f1") | .base == 0 and .ratio == null)'
}

@test "a canary is not counted among its peers" {
    make_peers one 20 4 pfleet.db "$NOON"
    run -3 --separate-stderr pfleet diff --since "$MINUTE_1" --host web3 --base-host 'web*' \
        --fail-above 10% --json
    holds '.events[0].base_hosts == 19 and flagged == ["f2"]'
    assert_contains "$stderr" "leaves out the new side's web3"
    pfleet diff --since "$MINUTE_1" --host web4 --base-host 'web*' --fail-above 10%

    run -0 --separate-stderr pfleet diff --since "$MINUTE_1" --base-since "@$NOON"
    assert_contains "$stderr" "the sides overlap"
}

@test "a build is rated by the hosts and the time that ran it" {
    make_peers one 20 4 pfleet.db "$NOON"
    run -0 --separate-stderr pfleet diff --build-id 77aa --base-build-id 5b0b --json
    holds '.events[0].new_hosts == 1 and flagged == ["f2"]'
    holds 'row("f0") | (.new / 0.2 - 1 | fabs) < 0.3 and (.base / 0.2 - 1 | fabs) < 0.1'
    holds '.notices == []'

    run -0 --separate-stderr pfleet diff --base-build-id 5b0b
    assert_contains "$stderr" "the sides overlap"
}

@test "diff's text and CSV" {
    make_peers all 20 1.5 pfleet.db "$NOON"
    run -0 pfleet diff --at "$MINUTE_1" --top 1
    assert_contains "$output" "# Compared: per host and second"
    assert_contains "$output" "# Rows: 1 of 200 changed significantly"
    [[ ${lines[-1]} =~ ^\ +grew\ +0\.05..\ +0\.07..\ +\+0\.02..\ +\+4.\..%\ +shop\ +\[\.\]\ f2$ ]]
    run -0 pfleet diff --at "$MINUTE_1" --top 1 --csv
    assert_equal "${lines[0]}" $'event,unit,significant,base,new,ratio,dso,sym\r'
    [[ ${lines[1]} == cpu-clock,cores,true,0.05*,0.07*,1.4*,shop,f2$'\r' ]]
}

@test "hostile names stay text" {
    make_fleet hostile a.db "$NOON"
    run -0 pfleet diff a.db a.db
    [[ $output != *$'\e'* ]]
    pfleet diff a.db a.db --json | jq -e '.events[0].rows | length > 0 and all(.ratio == 1)'
}

@test "a comparison that makes no sense says why" {
    make_peers all 4 1 pfleet.db "$NOON"
    assert_fails 2 "nothing to compare with" pfleet diff
    assert_fails 2 "name two files" pfleet diff pfleet.db
    assert_fails 2 "no use for -i" pfleet diff -i pfleet.db pfleet.db pfleet.db
    assert_fails 2 "--window needs --at" pfleet diff --window 5m
    assert_fails 2 "--at sets both ranges" pfleet diff --at 5m --since 1h
    assert_fails 2 "did you mean '--base-host'?" pfleet diff --base-hots web1
    assert_fails 2 "by time" pfleet diff --at "$MINUTE_1" --sort time
    assert_fails 2 "never share" pfleet outliers --sort pid
    assert_fails 1 "in the base: no host matches 'db1'" pfleet diff --base-host db1
    assert_fails 1 "in the base: no data" pfleet diff --at "@$NOON"
    run -2 pfleet diff --at 5m --fail-above lots
    touch web1 web2 web3
    assert_fails 2 "quote it: --base-host 'web*'" pfleet diff --base-host web*
}

@test "the hint for an empty side names the flags that set its range" {
    local later=@$((NOON + 3600))
    make_peers all 4 1 pfleet.db "$NOON"
    for verb in diff flame; do
        assert_fails 1 "range with --at and --window" pfleet "$verb" --at "@$NOON"
        assert_fails 1 "range with --at and --window" pfleet "$verb" --at "$later" --host web1
        assert_fails 1 "range with --base-since and" pfleet "$verb" --base-until "@$NOON"
        assert_fails 1 "range with --since and" pfleet "$verb" --since "$later" --base-since "@$NOON"
    done
}

@test "outliers names the odd host, its function, and how else it differs" {
    make_peers one 20 4 pfleet.db "$NOON"
    run -0 pfleet outliers --since "$MINUTE_1" --json
    holds '[.groups[] | [.group, .size, .judged]] == [["web*", 20, true]] and [.outliers[].host] == ["web3"]'
    holds '.outliers[0].rows | length == 1 and .[0].sym == "f2" and (.[0].peer_percent | round) == 5'
    holds '[.outliers[0].differences[] | [.key, .value, .peer_value]] ==
           [["kernel", "6.8.0", "6.1.0"], ["build_id", "77aa", "5b0b"]]'

    run -0 pfleet outliers --since "$MINUTE_1" --host 'web?'
    assert_contains "$output" "# Peers: the selection (9)"
    assert_contains "$output" "build_id of shop: 77aa; peers 5b0b"
    run -0 pfleet outliers --since "$MINUTE_1" --csv
    assert_equal "${#lines[@]}" 2
    [[ ${lines[1]} == web3,*,shop,f2$'\r' ]]
}

@test "no outliers, and too few peers, are answers" {
    make_peers one 20 4 pfleet.db "$NOON"
    run -0 pfleet outliers --until "$MINUTE_1"
    assert_contains "$output" "# Outliers: none"
    run -0 --separate-stderr pfleet outliers --host web2,web3
    assert_contains "$output" "# Peers: too few to judge"
    assert_contains "$stderr" "pfleet diff --host A"
}

@test "outliers finds the one of six real recordings that works more in one function" {
    build shop shares.c
    for i in 1 2 3 4 5 6; do
        record --append --name "node$i" --label service=shop -- ./shop 100 100 $((i == 4 ? 120 : 20))
    done
    run -0 --separate-stderr pfleet outliers --json
    holds '.outliers[0] | .host == "node4" and .group == "service=shop" and .rows[0].sym == "store"'
}

@test "diff holds a canary without a duration against the mean of its peers, not their sum" {
    local db=$BATS_TEST_TMPDIR/folded.db
    for host in web{1..7}; do
        printf 'main;f 1000\nmain;g 5000\n' | pfleet import -o "$db" --name "$host" -
    done
    printf 'main;f 2000\nmain;g 5000\n' | pfleet import -o "$db" --name canary -

    run -3 pfleet diff -i "$db" --host canary --base-host 'web*' --fail-above 10%
    [[ $output == *"Total: 6000.0 to 7000.0 count per host,"* ]]
    [[ $output == *"Rows: 1 of 2 changed significantly"* ]]
    run -0 --separate-stderr pfleet outliers -i "$db" --host '*' --json
    holds '[.outliers[] | .host, .rows[].sym] == ["canary", "f"]'
}

@test "a row that is new to a side of few samples comes with a warning" {
    echo 'main;f 87' | pfleet import -o short.db -
    echo 'main;f 870' | pfleet import -o long.db -
    printf 'main;f 87\nmain;g 20\n' | pfleet import -o new.db -
    run -3 --separate-stderr pfleet diff short.db new.db --fail-above 10%
    assert_contains "$stderr" "the base has few samples of 'samples' (87)"
    assert_contains "$stderr" '"new" may hold up to 3% of it'
    run -0 --separate-stderr pfleet diff new.db short.db --json
    holds '.notices | any(contains("\"gone\" may hold up to 3%"))'
    run -0 --separate-stderr pfleet diff long.db new.db --json
    holds '.notices == []'
}

@test "a compiler's clones match across builds, demangled or not, in diff and flame" {
    printf 'main;f(int) [clone .isra.0] 500\nmain;g.isra.0 400\n' | pfleet import -o old.db -
    printf 'main;f(int) 500\nmain;g.constprop.1 400\n' | pfleet import -o new.db -
    run -0 --separate-stderr pfleet diff old.db new.db --fail-above 10% --json
    holds '[.events[0].rows[] | [.sym, .ratio]] | sort == [["f(int)", 1], ["g", 1]]'
    run -0 --separate-stderr pfleet flame old.db new.db --json
    holds '(.frames.name | sort) == ["all", "f(int)", "g", "main"] and .self == .base.self'
}
