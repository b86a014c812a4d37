#!/usr/bin/env bats
# Cores, the share of lost samples and notices are about what was selected.
# shellcheck disable=SC2016,SC2154

load helpers
load collecting
load cgroups

# busy_host NAME START FUNCTION: ten seconds in which a host keeps one CPU busy.
busy_host() {
    local second

    for second in {0..10}; do
        printf 'app 7 [000] %d.000000: 1000000000 cpu-clock:\n\t1000 %s (/bin/app)\n\n' \
            $((100 + second)) "$3"
    done | sed '1,3d' >"$1.perf"
    pfleet import --name "$1" --time "$2" -o "$1.db" "$1.perf"
}

@test "hosts that ran in turn read as one host does, in every view" {
    busy_host web1 2026-12-25T12:00:00Z old
    busy_host web2 2026-12-25T12:01:00Z new
    busy_host web3 2026-12-25T12:02:00Z new
    pfleet import -o pfleet.db web?.db
    local alone
    alone=$(pfleet report -i web1.db --json | jq .events[0].cores)

    assert_near "$(pfleet report --json | jq .events[0].cores)" "$alone" 0.001
    assert_near "$(pfleet flame --json | jq .cores)" "$alone" 0.001
    assert_near "$(pfleet report --sort sym --json | jq '.events[0].rows[0].cores * 1.5')" "$alone" 0.002
    assert_near "$(pfleet stat -i pfleet.db -e cpu-clock --sort host --json |
        jq '.events[0].rows[0].per_second / 1e9')" "$alone" 0.001
}

@test "a notice names its process, and is shown only when that is selected" {
    build jit jit.c
    build split split.c
    record -- sh -c './split 200; JIT_MAP_LINK=nowhere ./jit name & echo $! >pid; wait'
    local selector

    for selector in --comm='*' --comm=jit --exe=jit --pid="$(<pid)"; do
        pfleet report "$selector" >answer 2>&1
        grep -q 'some JIT code has no names.*(in jit)$' answer
    done
    for selector in --comm=split --exe=split; do
        pfleet report "$selector" >answer 2>&1
        grep -q sixty answer
        assert_lacks 'has no names' answer
    done
}

@test "lost samples are a share of all samples, whichever are selected" {
    {
        printf 'app 7 [000] 100.000000: PERF_RECORD_LOST lost 2\n'
        printf 'sh 8 [000] 100.000000: 1000 cpu-clock:\n\t1000 f (/bin/sh)\n\n'
        for _ in {1..97}; do
            printf 'app 7 [000] 101.000000: 1000 cpu-clock:\n\t1000 f (/bin/app)\n\n'
        done
    } >lossy.perf
    pfleet import lossy.perf
    assert_contains "$(pfleet report --comm sh)" "lost 2 (2.0% of all samples)"
    assert_near "$(pfleet report --comm sh --json | jq .events[0].lost_percent)" 2 0.001
}

@test "--cgroup takes the cgroups below it, and --container a short id" {
    local id=3f2a9c0d4b5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8 selector verb

    make_cgroups v2 "pods/docker-$id.scope" pods2
    build inside split.c
    build outside split.c
    start_recording -a -e cpu-clock:u
    run_in "pods/docker-$id.scope" ./inside 200
    run_in pods2 ./outside 200
    stop_recording
    for selector in --cgroup="$TOP/pods" --container="${id:0:12}"; do
        for verb in "report --sort comm" "stat -i pfleet.db --sort comm" "export --format folded" \
            "flame --json" "timechart --json"; do
            # shellcheck disable=SC2086 # a verb and its flags
            pfleet $verb "$selector" >answer
            grep -q inside answer
            assert_lacks outside answer
        done
    done
}
