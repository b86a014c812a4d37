#!/usr/bin/env bats
# The viewing verbs, on the scenes of tests/workloads/make_fleet.c.

# shellcheck disable=SC2154 # bats' run sets stderr
load helpers

# Prints the same from the file and from the aggregator, or fails. The "# Source" line is dropped.
# expect ARGUMENT... <<<TEXT
expect() {
    local expected source actual
    expected=$(cat)
    for source in --input="$SCENE.db" --key=reader.key; do
        actual=$(pfleet "$@" "$source")
        assert_equal "$(sed '/^# Source: /d; s/\r$//' <<<"$actual")" "$expected"
    done
}

# expect_json FILTER RESULT ARGUMENT...
expect_json() {
    local source actual
    for source in --input="$SCENE.db" --key=reader.key; do
        actual=$(pfleet "${@:3}" --json "$source")
        assert_equal "$(jq -c "$1" <<<"$actual")" "$2"
    done
}

scene() {
    SCENE=$1
    serve_scene "$1"
}

# A moment in RFC 3339, so many seconds into the scene.
moment() {
    date -u -d "@$((SCENE_START + $1))" +%FT%TZ
}

on_terminal() {
    script -qec "stty cols $1; TERM=xterm $2" /dev/null </dev/null | tr -d '\r'
}

@test "report ranks the functions of the hosts that match" {
    scene fleet
    expect report --host 'web*' --sort dso,sym -e cpu-clock -n --stdio <<'END'
# Hosts: 2 (web1, web2)
# Samples: 11K of event 'cpu-clock', 1.00 cores; lost 0; 2.0% of stacks truncated
#
# Overhead   Cores  Samples  Shared Object      Symbol
# ........  ......  .......  .................  ...................
#
    60.00%    0.60     6600  libssl.so.3        [.] ssl3_read_bytes
    32.00%    0.32     3520  shop               [.] Cart::total
     8.00%    0.08      880  [kernel.kallsyms]  [k] tcp_sendmsg
END
}

@test "report has a table for each event" {
    scene fleet
    expect report --host db1 <<'END'
# Hosts: 1 (db1)
# Samples: 20K of event 'cpu-clock', 1.00 cores; lost 10 (<0.1%); 0.0% of stacks truncated
#
# Overhead   Cores  Command   Shared Object  Symbol
# ........  ......  ........  .............  ............
#
    80.00%    0.80  postgres  postgres       [.] ExecScan
    20.00%    0.20  postgres  [jit]          [j] evalexpr

# Samples: 120 of event 'page-faults', 600.0 /s; lost 0; 0.0% of stacks truncated
#
# Overhead  Command   Shared Object  Symbol
# ........  ........  .............  ............
#
   100.00%  postgres  postgres       [.] ExecScan
END
}

@test "JSON has the documented members, and numbers for ids" {
    scene fleet
    expect_json 'keys_unsorted' \
        '["source","since","until","hosts","missing_hosts","notices","events"]' report
    expect_json '.events[0] | [.event, .unit, .samples, .period, .lost, .truncated]' \
        '["cpu-clock","ns",31000,40000000000,10,220]' report
    expect_json '.events[0].rows | map([.host, .pid, .tid, .samples, .period, .percent])[0]' \
        '["db1",200,200,20000,20000000000,50]' report --sort pid,tid
    assert_contains "$(pfleet report -i fleet.db)" "# Source: fleet.db, "
    assert_contains "$(pfleet report --key reader.key)" "# Source: $AGGREGATOR_ADDRESS, "
}

@test "every selector selects" {
    local seconds selectors
    scene fleet
    while read -r seconds selectors; do
        read -ra selectors <<<"$selectors"
        echo "${selectors[*]}"
        expect_json '.events[0].period / 1e9' "$seconds" report -e cpu-clock "${selectors[@]}"
    done <<END
30 --host web1,db?
30 --host web1 --host db1
20 --label service=shop
40 --label service=shop,db --label zone=eu*
40 --kernel 6.1*
20 --cpu-model EPYC*
20 --comm shop
20 --comms post*
20 -p 200
20 --tid 101
20 --exe shop
20 --build-id db01
20 -G /system.slice/shop.service
20 --unit postgresql.service
1.6 --dso [kernel.kallsyms]
12 --dsos libssl*
6.4 --sym Cart::*
3.2 --symbols Cart::total --host web2
6.4 --srcline cart.cc:42
6.4 --srcfile *.cc
19.6 --focus serve
20 --since @$((SCENE_START + 60))
20 --since $(moment 0) --until $(moment 60)
END
}

@test "the key time has buckets" {
    scene fleet
    expect_json '.events[0].rows | map([.time, .percent])' \
        "[[\"$(moment 0)\",50],[\"$(moment 60)\",50]]" report --sort time --bucket 1m
}

@test "--children counts recursion once, and limits apply to it" {
    scene fleet
    expect report --comm shop -e cpu-clock -s sym --children --percent-limit 10 <<'END'
# Hosts: 3 (db1, web1, web2)
# Samples: 11K of event 'cpu-clock', 1.00 cores; lost 10 (<0.1% of all samples); 2.0% of stacks truncated
#
# Children      Self   Cores  Symbol
# ........  ........  ......  ...................
#
    98.00%     0.00%    0.98  [.] main
    98.00%     0.00%    0.98  [.] serve
    60.00%    60.00%    0.60  [.] ssl3_read_bytes
    32.00%    32.00%    0.32  [.] Cart::total
END
    expect_json '.events[0].rows | map([.sym, .percent, .children_percent])' \
        '[["ExecScan",80,100]]' report --host db1 -s sym --children --top 1
    expect_json '.events[0].rows | map(has("children_percent"))' '[false]' \
        report --children --no-children --top 1
}

@test "--group joins events before --top cuts them" {
    scene fleet
    expect report --host web1 -s sym --group --top 1 <<'END'
# Hosts: 1 (web1)
# Samples: 10K of event 'cpu-clock', 0.50 cores; lost 0; 2.0% of stacks truncated
# Samples: 80 of event 'page-faults', 400.0 /s; lost 0; 0.0% of stacks truncated
#
# cpu-clock  page-faults  Symbol
# .........  ...........  ...................
#
     60.00%       25.00%  [.] ssl3_read_bytes
END
}

@test "--callees and --callers draw trees" {
    scene fleet
    expect report --host web1 -e cpu-clock --callees serve <<'END'
# Hosts: 1 (web1)
# Samples: 10K of event 'cpu-clock', 0.50 cores; lost 0; 2.0% of stacks truncated
#
# Children      Self  Shared Object      Symbol and callees
# ........  ........  .................  ......................
#
    98.00%     0.00%  shop               [.] serve
    60.00%    60.00%  libssl.so.3        ├─ [.] ssl3_read_bytes
    30.00%     0.00%  shop               ├─ [.] Cart::total
    30.00%    30.00%  shop               │  [.] Cart::total
     8.00%     8.00%  [kernel.kallsyms]  └─ [k] tcp_sendmsg
END
    expect_json '.events[0].rows | map([.depth, .sym, .percent])' \
        '[[0,"tcp_sendmsg",8],[1,"serve",8],[2,"main",8]]' \
        report --host web1 -e cpu-clock --callers 'tcp_*'
    assert_contains "$(pfleet report -i fleet.db --callers 'tcp_*' --percent-limit 50)" \
        "lower --percent-limit"
}

@test "CSV is one table for all events" {
    scene fleet
    expect report --csv -s comm <<'END'
event,percent,cores,samples,period,comm
cpu-clock,50.0000,1,20000,20000000000,postgres
cpu-clock,50.0000,1,11000,20000000000,shop
page-faults,60.0000,,120,12000,postgres
page-faults,40.0000,,80,8000,shop
END
}

@test "stat ranks hosts, and unsupported is never 0" {
    scene fleet
    expect stat --event cache-misses <<'END'
# Hosts: 1 of 2 (<not supported> on 1: web2)
# Meaning: last-level cache misses on Intel CPUs
#
#    cache-misses    Per second    Share  Counted  Host
        2,000,000     100.0 K/s  100.00%   50.00%  web1
  <not supported>                                  web2

# Hosts: 1 (db1)
# Meaning: L2 cache misses on AMD CPUs
#
#    cache-misses    Per second    Share  Counted  Host
        6,000,000     300.0 K/s  100.00%  100.00%  db1
END
    expect_json '.events[0] | [.total, (.rows[] | [.status, .value, .raw, .running_ns])]' \
        '[2000000,["ok",2000000,1000000,10000000000],["not supported",null,null,null]]' \
        stat -e cache-misses --host 'web*'
    expect_json '.events[0] | [has("total"), .total]' '[true,null]' stat -e branch-misses
    assert_contains "$(pfleet stat -i fleet.db -e branch-misses 2>&1)" "-e page-faults"
    expect_json '.events[0] | [.total, (.rows[] | ."label.service", .value)]' \
        '[25000,"shop",13000]' stat -e page-faults --sort label.service --top 1
}

@test "stat -v explains the raw numbers" {
    scene fleet
    run -0 pfleet stat -i fleet.db -e cache-misses --host web1 -v
    assert_contains "$output" "50.00%  1,000,000  20,000,000,000  10,000,000,000  web1"
    assert_contains "$output" "Raw * Enabled / Running"
}

@test "stat gives ratios, and marks estimates" {
    scene fleet
    expect_json '.events[0] | [.total, (.rows[] | .host, .value)]' \
        '[0.8,"web1",2,"db1",0.5,"web2",null]' stat -e ipc
    expect stat -e page-faults --sort sym --host web1 <<'END'
# Hosts: 1 (web1)
# ~ marks an estimate, made from samples
#
#     page-faults    Per second   Share  Symbol
           ~6,000      300.0 /s  75.00%  Cart::total
           ~2,000      100.0 /s  25.00%  ssl3_read_bytes
END
}

@test "export folds stacks whose weights add up to the report's period" {
    scene fleet
    expect export --mark-frames <<'END'
postgres;main;ExecScan 16000000000
postgres;main;ExecScan;evalexpr_[j] 4000000000
shop;main;serve;ssl3_read_bytes 12000000000
shop;main;serve;Cart::total;Cart::total 6000000000
shop;main;serve;tcp_sendmsg_[k] 1600000000
shop;[truncated];Cart::total 400000000
END
    expect export -e page-faults --root host,comm --host db1 <<<'db1;postgres;main;ExecScan 12000'
    expect export --root none --sym evalexpr --samples <<<'main;ExecScan;evalexpr 4000'

    run -0 --separate-stderr pfleet export -i fleet.db --format folded --samples -o out.folded
    assert_empty "$output"
    assert_contains "$stderr" "'cpu-clock'"
    assert_contains "$stderr" "different rates"
    assert_equal "$(awk '{ sum += $NF } END { print sum }' out.folded)" 31000
}

@test "weights past 2^64 are exact" {
    scene heavy
    expect export <<<'shop;main 27670116110564327427'
    expect report --csv -s comm <<<$'event,percent,cores,samples,period,comm
cycles,100.0000,,3,27670116110564327427,shop'
    expect_json '.events[0].period / 1e19 * 1e6 | round' 2767012 report
}

@test "hosts shows each host's facts" {
    scene fleet
    expect_json '.hosts[0] | [.host, .last_seen, .labels, .lost_samples, .dropped_batches]' \
        "[\"db1\",\"$(moment 70)\",{\"service\":\"db\",\"zone\":\"eu-1\"},10,0]" hosts
    expect_json '.hosts | map(.host)' '["web1","web2"]' hosts --label service=shop
    expect_json '.hosts | map(.host)' '["db1"]' hosts --top 1
    assert_contains "$(pfleet hosts -i fleet.db)" "6.1.0   service=db,zone=eu-1"
}

@test "a silent host is named in every format" {
    scene silent
    local range=(--since "$(moment 0)" --until "$(moment 120)")
    local silence
    silence="1 of 2 (silent since $(date -d "@$SCENE_START" +%R): web17)"

    expect_json .missing_hosts '["web17"]' report "${range[@]}"
    expect_json '.hosts | map(.status)' '["ok","silent"]' hosts "${range[@]}"
    assert_contains "$(pfleet report --key reader.key "${range[@]}")" "# Hosts: $silence"
    assert_contains "$(pfleet report --key reader.key "${range[@]}" --csv 2>&1)" "$silence"
    assert_contains "$(pfleet export --key reader.key "${range[@]}" 2>&1)" "$silence"
}

@test "hostile names are safe in text" {
    scene hostile
    expect report <<'END'
# Hosts: 1 (odd1)
# Samples: 21 of event 'cpu-clock', 0.00 cores; lost 0; 0.0% of stacks truncated
#
# Overhead   Cores  Command      Shared Object     Symbol
# ........  ......  ...........  ................  .......................................
#
    28.57%    0.00  a;b: [7] 12  my app (deleted)  [.] <[u8; 32] as core::fmt::Debug>::fmt
    23.81%    0.00  =1+1         lib"q".so         [.] std::map<int, char>::operator()
    19.05%    0.00  \x1b[2J\x0a  tab\x09.so        [.] line\x0abreak
    14.29%    0.00  caf\xc3      日本語.so         [.] 関数
     9.52%    0.00  x            stripped          [.] [unknown]
     4.76%    0.00  [unknown]    [unknown]         [.] [unknown]
END
}

@test "hostile names are exact in JSON and selectors, inert in CSV, and one frame when folded" {
    scene hostile
    expect_json '.events[0].rows | map(.comm)' \
        '["a;b: [7] 12","=1+1","\u001b[2J\n","caf\\xc3","x",null]' report
    expect_json '.events[0].samples' 11 report --sym 'std::map<int, char>::operator(),<*Debug>::fmt'
    expect report --csv --comm '=*' <<'END'
event,percent,cores,samples,period,comm,dso,sym
cpu-clock,100.0000,0.0005,5,5000000,"'=1+1","lib""q"".so","std::map<int, char>::operator()"
END
    expect export --samples <<'END'
a:b: [7] 12;<[u8: 32] as core::fmt::Debug>::fmt 6
=1+1;std::map<int, char>::operator() 5
\x1b[2J\x0a;line\x0abreak 4
caf\xc3;関数 3
x;[stripped] 2
[unknown] 1
END
}

@test "a reply of many pages and a deep stack arrive whole" {
    scene large
    pfleet export -i large.db --samples >file.folded
    pfleet export --key reader.key --samples >fleet.folded
    cmp file.folded fleet.folded
    assert_equal "$(wc -l <fleet.folded)" 40001
    assert_equal "$(grep Cart fleet.folded | tr -cd ';' | wc -c)" 8000
}

@test "a closed pipe is quiet, and a full disk is not" {
    make_fleet large large.db 1800000000
    run -0 --separate-stderr bash -o pipefail -c 'pfleet report -i large.db | head -1'
    assert_empty "$stderr"
    run -1 bash -c 'pfleet report -i large.db >/dev/full'
    assert_contains "$output" "cannot write to standard output: No space left on device"
    run -1 pfleet export -i large.db -o /dev/full
    assert_contains "$output" "cannot write to /dev/full"
}

@test "only a terminal gets colour, a pager and shortened names" {
    local report="pfleet report -i hostile.db --top 1"
    make_fleet hostile hostile.db 1800000000

    run -0 on_terminal 70 "NO_COLOR=1 PAGER='sed s/^/paged:/' $report"
    assert_equal "${lines[-1]}" \
        "paged:    28.57%    0.00  a;b: [7] 12  my app (deleted)  [.] <[u8; …ug>::fmt"
    run -0 on_terminal 200 "PAGER= $report"
    assert_contains "$output" $'\e[31m28.57%\e[m'
    PAGER=false COLUMNS=40 run -0 bash -c "$report"
    assert_contains "$output" "28.57%    0.00  a;b: [7] 12  my app (deleted)  [.] <[u8; 32] as core"
}
