#!/usr/bin/env bats
# pfleet record: its targets, its file, and profiles whose truth is known.
# shellcheck disable=SC2154,SC2016

load helpers
load collecting

@test "a 60/30/10 split is reported as it is, and as perf sees the same run" {
    build split split.c
    perf record -q -N -e cpu-clock:u -F 997 -o perf.data -- \
        pfleet record -e cpu-clock:u -- ./split 3000
    perf report -i perf.data --stdio -q --comms split --percentage relative --sort sym >perf.txt

    for expected in sixty:60 thirty:30 ten:10; do
        ours=$(percent sym "${expected%:*}")
        assert_near "$ours" "${expected#*:}" 3
        assert_near "$ours" "$(awk -v name="${expected%:*}" '$3 == name { print $1 + 0 }' perf.txt)" 3
    done
    assert_stacks 99 ';main(;|$)'
    assert_equal "$(total lost)" 0
}

@test "the leaf has its source line" {
    build split split.c -g
    record -- ./split 300
    line=$(grep -n 'x = x \* x' "$WORKLOADS/spin.h" | cut -d: -f1)
    assert_that "$(percent srcline "spin.h:$line") + $(percent srcline "spin.h:$((line - 1))") > 90"
}

@test "kernel frames are named, under the user stack that entered the kernel" {
    needs_root
    build pages pages.c
    pfleet record -- ./pages 100000
    assert_stacks 30 ';main;touch_pages;.*;handle_mm_fault_\[k\]' --mark-frames
    assert_that "$(percent dso '[kernel.kallsyms]') > 30"
}

@test "an ordinary user records user space, and is told so" {
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
    become_nobody
    build split split.c
    run "${NOBODY[@]}" ./pfleet record -- ./split 500
    assert_equal "$status" 0
    assert_contains "$output" "only user space"
    assert_equal "$("${NOBODY[@]}" ./pfleet report --json | jq -r '.events[0].event')" cpu-clock:u
    assert_split_stacks
    assert_contains "$(pfleet stat -e context-switches)" "<not counted>"
    assert_fails 1 "permission denied" "${NOBODY[@]}" ./pfleet record -a --for 1s
}

@test "stored page faults agree with perf stat, and an unsupported event is never 0" {
    build pages pages.c
    pfleet record --counter page-faults,iTLB-store-misses -- ./pages 20000
    theirs=$(perf stat -x, -e page-faults ./pages 20000 2>&1 | cut -d, -f1)
    assert_near "$(pfleet stat -e page-faults --json | jq '.events[0].total')" "$theirs" "$theirs * 0.02"
    assert_contains "$(pfleet stat -e iTLB-store-misses)" "<not supported>"
    pfleet stat -e iTLB-store-misses --json | jq -e '.events[0] | has("total") and .total == null'
}

@test "one recording blames a different line of C++ for CPU time and for page faults" {
    CC=g++ build shop shop.cc -g
    pfleet record -e cpu-clock:u,page-faults:u -- ./shop
    leader() {
        pfleet report -e "$1" --sort sym,srcline --json | jq -r '.events[0].rows[0] | "\(.sym) \(.srcline)"'
    }
    line() {
        grep -n "$1" "$WORKLOADS/shop.cc" | cut -d: -f1
    }
    assert_equal "$(leader page-faults)" "shop::restock shop.cc:$(line 'takes the faults')"
    [[ $(leader cpu-clock) =~ ^shop::Cart\<.*\>::operator\(\)\ shop.cc:([0-9]+)$ ]]
    assert_near "${BASH_REMATCH[1]}" "$(line 'burns the CPU') - 0.5" 0.5
    assert_near "$(total period -e page-faults --sym shop::restock)" 8192 "8192 * 0.02"
}

@test "--pid follows a running process and ends with it" {
    build split split.c
    mkfifo gate
    start split.log ./split 500 gate
    pid=$STARTED_PID
    start_recording -e cpu-clock:u -p "$pid"
    ./split 100
    echo >gate
    wait "$RECORDER_PID"
    assert_equal "$(percent pid "$pid")" 100
    assert_split_stacks
}

@test "the whole host is recorded for a set time" {
    needs_root
    build split split.c
    start split.log ./split 60000
    record -a --for 500ms
    assert_split_stacks --comm split
}

@test "the command's status is passed on, and a recording is kept as .old or added to" {
    run pfleet record --name first -- sh -c 'head -c 20M /dev/zero | cksum; exit 7'
    assert_equal "$status" 7
    build split split.c
    record --name second -- ./split 50
    record --name third --append -- ./split 50
    assert_equal "$(pfleet hosts -i pfleet.db.old --json | jq -c '[.hosts[].host]')" '["first"]'
    assert_equal "$(pfleet hosts --json | jq -c '[.hosts[].host]')" '["second","third"]'
}

@test "a recording that is killed keeps what it had" {
    build split split.c
    start split.log ./split 60000
    start_recording -e cpu-clock:u --interval 100ms -p "$STARTED_PID"
    wait_until pfleet report --sym sixty
    stop "$RECORDER_PID" KILL || true
    assert_that "$(percent sym sixty) > 90"
}

@test "an interrupted command is recorded until it has ended, and its status is passed on" {
    build split split.c
    start record.log pfleet record -e cpu-clock:u -- \
        sh -c 'trap "./split 300; exit 9" TERM; touch ready; while :; do sleep 0.05; done'
    wait_until test -e ready
    status=0
    stop "$STARTED_PID" || status=$?
    assert_equal "$status" 9
    assert_split_stacks --comm split
}

@test "a database that is being written is not replaced" {
    start_aggregator
    assert_fails 1 "is being written" pfleet record -o state/fleet.db -e cpu-clock:u -- true
    [[ ! -e state/fleet.db.old ]]
}

@test "--call-graph chooses frame pointers or no stacks" {
    build split split.c -fno-omit-frame-pointer
    record --call-graph fp -- ./split 300
    assert_stacks 95 ';main;(sixty|thirty|ten)$'
    record --call-graph none -- ./split 300
    assert_stacks 95 '^split;(sixty|thirty|ten)$'
}

@test "mistakes are explained, and cost no earlier recording" {
    echo precious >pfleet.db
    assert_fails 2 "did you mean 'cache-misses'" pfleet record -e cache-mises -- true
    assert_fails 2 "did you mean '--freq'" pfleet record --frek 9 -- true
    assert_fails 2 "divide 5 minutes" pfleet record --interval 7s -- true
    assert_fails 2 "not a regular file" pfleet record -o . -- true
    assert_fails 1 "cannot run 'no-such-program'" pfleet record -- no-such-program
    printf '#!/no/such/shell\n' | install /dev/stdin script
    assert_fails 1 "interpreter is missing" pfleet record -e cpu-clock:u -- ./script
    assert_fails 2 "only one of -F and -c" pfleet record -F 9 -c 9 -- true
    assert_fails 1 "no process 4194304" pfleet record -p 4194304
    assert_fails 1 "nothing to sample" pfleet record -e iTLB-store-misses -- true
    assert_fails 1 "not a pfleet database" pfleet record --append -- true
    assert_equal "$(<pfleet.db)" precious
}
