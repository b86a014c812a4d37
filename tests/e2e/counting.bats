#!/usr/bin/env bats
# Local stat, list and doctor, and events beyond the clock.
# shellcheck disable=SC2154,SC2016

load helpers
load collecting

# count FLAG... COMMAND...: the first event's total.
count() {
    pfleet stat --json -o counts.json "$@"
    jq '.events[0].total' counts.json
}

# perf would mount tracefs on the host.
perf_count() {
    local private=()

    ((EUID != 0)) || private=(unshare -m)
    "${private[@]}" perf stat -x, "$@" 2>&1 | tail -n 1 | cut -d, -f1
}

needs_tracepoint() {
    needs_root
    pfleet list "$1" >/dev/null || skip "this kernel has no $1"
}

@test "stat has perf's layout, on standard error, and passes the status on" {
    build split split.c
    run --separate-stderr pfleet stat -- sh -c './split 100; echo mine; exit 3'
    assert_equal "$status" 3
    assert_equal "$output" mine
    assert_contains "$stderr" "Performance counter stats for 'sh -c ./split 100; echo mine; exit 3':"
    [[ $stderr =~ \ ([0-9.]+)\ msec\ task-clock(:u)?\ +#\ +[0-9.]+\ CPUs\ utilized ]]
    assert_that "${BASH_REMATCH[1]} >= 100"
    [[ $stderr =~ page-faults(:u)?\ +#\ +[0-9.]+\ K?/sec ]]
    [[ $stderr =~ seconds\ time\ elapsed.*\ ([0-9.]+)\ seconds\ user.*\ ([0-9.]+)\ seconds\ sys ]]
    assert_near "${BASH_REMATCH[1]} + ${BASH_REMATCH[2]}" 0.11 0.03
}

@test "page faults agree with perf stat" {
    build pages pages.c
    theirs=$(perf_count -e page-faults ./pages 20000)
    assert_near "$(count -e faults ./pages 20000)" "$theirs" "0.02 * $theirs"
}

@test "a syscall tracepoint agrees with perf stat exactly, counted or sampled" {
    needs_tracepoint syscalls:sys_enter_write
    copy=(dd if=/dev/zero of=/dev/null bs=1 count=321 status=none)
    assert_equal "$(perf_count -e syscalls:sys_enter_write "${copy[@]}")" 321
    assert_equal "$(count -e syscalls:sys_enter_write "${copy[@]}")" 321

    pfleet record -e 'syscalls:sys_enter_writ[e]' -- "${copy[@]}"
    assert_equal "$(total period)" 321
    assert_stacks 100 '^dd;.*;write'
}

@test "a tracepoint that carries a count is weighed by it" {
    needs_tracepoint sched:sched_stat_runtime
    build split split.c
    pfleet record -e sched:sched_stat_runtime --call-graph none -- ./split 100
    assert_near "$(total period) / 1e6" 105 15
}

@test "a burst of a software event has an exact total, whatever -F says" {
    build pages pages.c
    pfleet record -e page-faults -F 1000 -- ./pages 30000
    assert_near "$(total period --sym touch_pages)" 30000 "31 * $(nproc) + 31"
    pfleet record -e 'page-faults/period=1,call-graph=no/,cpu-clock' -- ./pages 5000
    assert_equal "$(total period -e faults --sym touch_pages)" 5000
    assert_stacks 100 '^pages;touch_pages$' -e faults --sym touch_pages
}

@test "-r gives means and their errors, and -d adds cache events" {
    build pages pages.c
    # The three runs touch 10,000, 20,000 and 30,000 pages: a standard error of 10,000 / sqrt(3).
    grow='echo >>runs; exec ./pages $(($(wc -l <runs) * 10000))'
    assert_near "$(count -r 3 -e faults sh -c "$grow")" 20000 500
    assert_near "$(jq '.events[0].rows[0].standard_error' counts.json)" 5774 50

    run pfleet stat -r 5 -d ./pages 10
    assert_contains "$output" "(5 runs)"
    assert_contains "$output" "LLC-load-misses"
    [[ $output =~ \+-\ [0-9.]+\ seconds\ time\ elapsed ]]
}

@test "-v explains its three numbers, and a missing event does not stop the others" {
    run pfleet stat -v -e iTLB-store-misses,page-faults true
    assert_equal "$status" 0
    assert_contains "$output" "<not supported>      iTLB-store-misses"
    [[ $output =~ page-faults(:u)?:\ [0-9]+\ [0-9]+\ [0-9]+ ]]
    assert_contains "$output" "EVENT: RAW ENABLED RUNNING"
}

@test "-x has perf's fields, and -I and -A divide the count" {
    needs_root
    pfleet stat -a -A -I 100 -x ';' -o fields -e cpu-clock -- sleep 0.35
    cpus=$(getconf _NPROCESSORS_ONLN)
    grep -qE '^0\.[0-9]{9};CPU[0-9]+;[0-9.]+;msec;cpu-clock;[0-9]+;100.00;[0-9.]+;CPUs utilized$' fields
    assert_equal "$(cut -d';' -f2 fields | sort -u | wc -l)" "$cpus"
    assert_that "$(wc -l <fields) >= 3 * $cpus"
    assert_near "$(awk -F';' '{ ms += $3; end = $1 } END { print ms / end / 1000 }' fields)" "$cpus" "0.1 * $cpus"
}

@test "--pid counts a running process until it ends" {
    build split split.c
    start split.log ./split 700
    assert_that "$(count -e task-clock -p "$STARTED_PID") > 1e8"
    has_ended "$STARTED_PID" || wait "$STARTED_PID"
}

@test "without a PMU, cycles falls back to cpu-clock, aloud, and the rest go on" {
    pfleet list cycles >/dev/null 2>&1 && skip "this machine has a PMU"
    build split split.c -g
    run pfleet record -e cycles:uP,cache-references:u,cache-misses:u -F 1000 ./split 300
    assert_contains "$output" "cycles:u is not supported on this machine; sampling cpu-clock instead"
    assert_contains "$output" "cache-misses:u is not supported"
    assert_equal "$(pfleet report --sort comm,dso,sym,srcline --json | jq -c '[.events[].event]')" '["cpu-clock:u"]'
    assert_contains "$(pfleet stat -e cache-misses)" "<not supported>"
}

@test "the soft limit on descriptors is raised, and the hard one is named" {
    events=$(printf 'faults,%.0s' {1..99})faults
    prlimit --nofile=20:200 pfleet stat -o counts -e "$events" true
    assert_equal "$(grep -c page-faults counts)" 100
    assert_equal "$(prlimit --nofile=90:200 pfleet stat -o counts -r 2 bash -c 'ulimit -Sn')" $'90\n90'
    assert_fails 1 "need 132 file descriptors, and the limit is 60" \
        prlimit --nofile=60:60 pfleet stat -e "$events" true
}

@test "rings shrink to fit the limit on locked memory" {
    become_nobody
    build split split.c
    run prlimit --memlock=0:0 "${NOBODY[@]}" ./pfleet record -F 499 -- ./split 300
    assert_contains "$output" "the rings hold only"
    assert_split_stacks
}

@test "stat refuses what makes no sense" {
    assert_fails 2 "-r needs a command" pfleet stat -a -r 2
    assert_fails 2 "-A needs" pfleet stat -A true
    assert_fails 2 "these flags mix" pfleet stat --sort host true
    assert_fails 2 "these flags mix" pfleet stat -i some.db -r 2
    assert_fails 2 "bad modifier at 'x'" pfleet stat -e cycles:x true
    assert_fails 1 "cannot run './nothing'" pfleet stat ./nothing
}

@test "list shows what opens here, and what stored hosts support" {
    assert_equal "$(pfleet list 'cpu-cl*' --json | jq -c '.events[] | [.event, .kind, .can_sample]')" \
        '["cpu-clock","software",true]'
    assert_fails 1 "can be opened here" pfleet list iTLB-store-misses
    assert_fails 1 "no event here matches" pfleet list no-such-thing

    build split split.c
    pfleet record --name vm1 -e cpu-clock:u --counter faults:u,iTLB-store-misses -- ./split 50
    assert_equal "$(pfleet list -i pfleet.db --csv | tr -d '\r' | tail -n +2 | sort)" \
        $'cpu-clock:u,0,1,0\niTLB-store-misses,0,0,1\npage-faults:u,1,0,0'
}

@test "doctor tells an ordinary user what is missing, each with its remedy" {
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    become_nobody
    "${NOBODY[@]}" ./pfleet doctor --json >checks.json
    assert_equal "$(jq -c '[.checks[] | select(.check == "paranoid" or .check == "capabilities") | .status]' checks.json)" \
        '["limited","limited"]'
    assert_equal "$(jq '[.checks[] | (.status == "ok") == (.remedy == null)] | all' checks.json)" true
}

@test "doctor checks the connection and the clock" {
    start_fleet
    run pfleet doctor
    assert_equal "$status" 0
    assert_contains "$output" "ok       connection"
    assert_contains "$output" "ok       clock"

    shift_clock 90
    run "${SHIFTED[@]}" pfleet doctor
    [[ $output =~ limited\ +clock\ +1m(29|30)s\ ahead ]]

    stop "$AGGREGATOR_PID"
    run pfleet doctor
    assert_equal "$status" 1
    assert_contains "$output" "failed   connection     cannot reach the aggregator"
}
