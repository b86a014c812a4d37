#!/usr/bin/env bats
# What diff and outliers average over and hold a change against, on batches with exact counts.

# shellcheck disable=SC2154 # bats' run sets stderr
load helpers

NOON=1798200000
BASE=(0 10 20 30 40 50)
NEW=(60 70 80 90 100 110)

# batches LINE SECOND...: a line of make_batches for each second.
batches() {
    local second
    for second in "${@:2}"; do
        echo "$second $1"
    done
}

store() {
    make_batches pfleet.db "$NOON"
}

# compare STATUS FLAG...: the second minute with the first.
compare() {
    run "-$1" --separate-stderr pfleet diff --at "@$((NOON + 60))" --window 1m "${@:2}"
}

# holds FILTER: of the JSON in $output.
holds() {
    jq -e "def near(x): (. - x | fabs) < 0.001;
           def rows: .events[0].rows;
           def row(f): first(rows[] | select(f)) // error(\"no such row\");
           def failing: [rows[] | select(.fails_gate) | .sym]; $1" <<<"$output"
}

@test "a host that falls silent does not make the others grow" {
    {
        for host in web1 web2 web3; do
            batches "$host app:f:10000" "${BASE[@]}" "${NEW[@]}"
        done
        batches "web4 app:f:10000" "${BASE[@]}"
    } | store
    for keys in host host,sym pid; do
        compare 0 --sort "$keys" --json --fail-above 10%
        holds '[rows[] | select(.host != "web4") | .base, .new, .ratio | near(1)] | length == 9 and all'
        holds 'row(.host == "web4") | .ratio == null and .new_hosts == 0 and (.significant | not)'
    done
    compare 0 --sort host
    [[ ${lines[-1]} =~ 1\.0+\ +-\ +-\ +base\ only\ +web4$ ]]

    run -0 --separate-stderr pfleet flame --at "@$((NOON + 60))" --window 1m --root host --json
    holds '.measure == "cores" and ((.base.self | max) * .base.scale | near(1)) and
           ((.self | max) * .scale | near(1))'
}

@test "by host, the one that grew fails the gate, and one that joined does not" {
    {
        for host in web1 web2 web3; do
            batches "$host app:f:10000" "${BASE[@]}" "${NEW[@]}"
        done
        batches "web4 app:f:10000" "${BASE[@]}"
        batches "web4 app:f:12000" "${NEW[@]}"
        batches "web5 app:f:10000" "${NEW[@]}"
    } | store
    compare 3 --sort host --json --fail-above 10%
    holds '[rows[] | select(.significant or .fails_gate) | .host] == ["web4"]'
    holds 'row(.host == "web4").ratio | near(1.2)'
}

@test "a label's or a program's row is averaged over the hosts that have it" {
    {
        batches "db1 role=db postgres:scan:20000" "${BASE[@]}" "${NEW[@]}"
        batches "db2 role=db postgres:scan:20000" "${BASE[@]}" "${NEW[@]}"
        batches "web1 role=web nginx:serve:10000" "${BASE[@]}" "${NEW[@]}"
        batches "web2 role=web nginx:serve:10000" "${BASE[@]}"
    } | store
    compare 0 --sort label.role,sym --json
    holds 'row(.sym == "scan") | (.base | near(2)) and (.new | near(2)) and .new_hosts == 2'
    holds 'row(.sym == "serve") | (.base | near(1)) and (.new | near(1)) and .new_hosts == 1'
    compare 0 --sort comm --json
    holds 'row(.comm == "postgres").ratio | near(1)'
}

@test "a service is compared as one, whichever programs and hosts run it" {
    local shop=/system.slice/shop.service
    {
        for host in web1 web2 web3 web4; do
            batches "$host java@$shop:serve:8000 helper@$shop:zip:2000 cron:tick:1000" "${BASE[@]}"
            batches "$host java@$shop:serve:8000 helper@$shop:zip:7000 cron:tick:1000" "${NEW[@]}"
        done
        batches "db1 service=orders postgres:scan:20000" "${BASE[@]}" "${NEW[@]}"
    } | store
    compare 3 --sort service --json --fail-above 10%
    holds '[rows[] | [.service, .fails_gate]] | sort == [["cron", false], ["orders", false], ["shop", true]]'
    holds '(row(.service == "shop").ratio | near(1.5)) and (row(.service == "orders").ratio | near(1))'
    compare 0 --service shop --sort exe --json
    holds '.events[0].total | (.base | near(1)) and (.new | near(1.5)) and .new_hosts == 4'
}

@test "diff and outliers tell the kernel's time from a program's by language" {
    for host in web{1..6}; do
        printf 'main;f 9000\nmain;read_[k] 1000\n' | pfleet import -o pfleet.db --name "$host" -
    done
    printf 'main;f 9000\nmain;read_[k] 3000\n' | pfleet import -o pfleet.db --name web7 -
    run -0 --separate-stderr pfleet diff --host web7 --base-host 'web*' --sort language --json
    holds '[rows[] | select(.significant) | [.language, .ratio]] == [["kernel", 3]]'
    run -0 --separate-stderr pfleet outliers --sort language --json
    holds '[.outliers[] | .host, .rows[0].language] == ["web7", "kernel"]'
}

@test "a host that changes its kernel counts for each only while it ran it" {
    {
        for host in web1 web2; do
            batches "$host kernel=6.1 app:f:10000" "${BASE[@]}" 60 70
            batches "$host kernel=6.8 app:f:15000" 80 90 100 110
        done
    } | store
    for keys in kernel host,kernel; do
        compare 0 --sort "$keys" --json
        holds 'row(.kernel == "6.1").ratio | near(1)'
        holds 'row(.kernel == "6.8") | (.new | near(1.5)) and .base_hosts == 0'
    done
}

@test "one host's growth counts if its batches were steady, and not if they were already rising" {
    {
        batches "steady app:f:10000" "${BASE[@]}"
        batches "steady app:f:11800" "${NEW[@]}"
        for second in "${BASE[@]}" "${NEW[@]}"; do
            echo "$second rising app:f:$((9250 + 30 * second))"
        done
    } | store
    compare 3 --host steady --fail-above 10% --json
    holds '.events[0] | .noise == "drift" and (.total.ratio | near(1.18))'
    compare 0 --host rising --fail-above 10% --json
    holds '.events[0].total | (.ratio | near(1.18)) and .detectable_ratio > 1.18'
}

@test "diff says what growth it could have shown, and a little more than that is shown" {
    local percent
    for percent in 0 1 2; do
        batches "web$percent app:f:10000" "${BASE[@]}"
        batches "web$percent app:f:$((10000 + 100 * percent))" "${NEW[@]}"
    done | store
    # Two counts of 60,000 differ by 0.58% in a standard deviation, and the total needs 2.75 of those.
    compare 0 --host web0
    assert_contains "$output" "# Could have shown: +1.6% in the total, +1.8% in a typical row"
    compare 0 --host web1 --json
    holds '.events[0].total | (.detectable_ratio | near(1.016)) and (.significant | not)'
    compare 0 --host web2 --json
    holds '.events[0].total.significant'
}

# In the new minute, interrupts take 1,500 more samples of "app", and its function "parse" takes $1.
store_interrupted() {
    local irq='asm_common_interrupt;handle_softirqs;net_rx_action' other='cron:main:100'
    {
        batches "web1 app:main;serve:9000 app:main;parse:1000 app:main;serve;$irq:100 $other" "${BASE[@]}"
        batches "web1 app:main;serve:9000 app:main;parse:$1 app:main;serve;$irq:1600 $other" "${NEW[@]}"
    } | store
}

@test "interrupts that landed on a selected process do not fail its gate, but fail the host's" {
    store_interrupted 1000
    compare 0 --comm app --fail-above 10% --json
    holds 'row(.sym == "net_rx_action") | .significant and (.ratio | near(16))'
    assert_contains "$stderr" "some growth is in interrupts"
    compare 0 --comm app --fail-above 10% --children
    compare 0 --comm app --fail-above 10% --focus serve
    compare 0 --comm app --fail-above 10% --focus serve --focus-dso app
    compare 3 --fail-above 10% --json
    holds 'failing == ["net_rx_action"]'
    compare 3 --comm app --fail-above 10% --focus net_rx_action
}

@test "beside interrupts, the process's own growth fails the gate" {
    store_interrupted 1500
    compare 3 --comm app --fail-above 10% --json
    holds 'failing == ["parse"] and (.events[0].total.fails_gate | not)'
}

@test "data that is all of one executable is that of a selected process" {
    {
        batches "web1 app:main:9000 app:main;el0t_64_irq;tick:100" "${BASE[@]}"
        batches "web1 app:main:9000 app:main;el0t_64_irq;tick:1600" "${NEW[@]}"
    } | store
    compare 0 --fail-above 10%
    assert_contains "$stderr" "some growth is in interrupts"
}

@test "so is data that is all of one unit" {
    local app=app@/system.slice/shop.service helper=helper@/system.slice/shop.service
    {
        batches "web1 $helper:main:900 $app:main:9000 $app:main;el0t_64_irq;tick:100" "${BASE[@]}"
        batches "web1 $helper:main:900 $app:main:9000 $app:main;el0t_64_irq;tick:1600" "${NEW[@]}"
    } | store
    compare 0 --fail-above 10%
    assert_contains "$stderr" "some growth is in interrupts"
}

@test "a row whose growth is a trifle of the total does not fail the gate" {
    {
        batches "web1 app:big:100000 app:tiny:1100 app:real:5000" "${BASE[@]}"
        batches "web1 app:big:100000 app:tiny:1400 app:real:6500" "${NEW[@]}"
    } | store
    compare 3 --fail-above 10% --json
    holds 'failing == ["real"] and row(.sym == "tiny").significant'
}

@test "hosts whose names say nothing are grouped by what they run" {
    local shop=java@/system.slice/shop.service search=java@/system.slice/search.service
    {
        for i in 1 2 3 4 5 6 7 8; do
            echo "0 ip-10-0-3-$i $shop:serve:10000"
        done
        for i in 1 2 3 4; do
            echo "0 ip-10-0-4-$i.ec2.internal $search:rank:10000"
            echo "0 i-0a1b2c3d4e5f6a7b$i postgres@/docker-$i.scope:scan:30000"
            echo "0 cache$i redis:get:5000"
        done
        echo "0 ip-10-0-3-20 $shop:serve:10000 miner:hash:40000"
        echo "0 ip-10-0-3-21 mysqld:join:30000 $shop:serve:100"
    } | store
    run -0 --separate-stderr pfleet outliers --json
    holds '[.groups[] | [.group, .size]] == [["cache*", 4], ["exe=mysqld", 1], ["exe=postgres", 4],
           ["unit=search.service exe=java", 4], ["unit=shop.service exe=java", 9]]'
    holds '[.outliers[] | .host, .rows[0].sym] == ["ip-10-0-3-20", "hash"]'
}

@test "outliers says what difference it could have shown" {
    for i in 1 2 3 4 5 6 7 8; do
        echo "0 web$i app:f:9500 app:g:500"
    done | store
    run -0 --separate-stderr pfleet outliers --json
    holds '.groups[0] | (.detectable_load_ratio | near(1.1)) and .detectable_row_ratio > 1.2 and
           .detectable_row_ratio < 1.4'
    run -0 pfleet outliers
    assert_contains "$output" "# Could have shown in web*: +10.0% in load, +"
}
