#!/usr/bin/env bats
# Tracepoints with filters and weights, probes, kmem, and floods of events.
# shellcheck disable=SC2154,SC2016

load helpers
load collecting

setup() {
    needs_root
    enter_sandbox
    build known known.c -pthread
}

needs_uprobes() {
    [[ -d /sys/bus/event_source/devices/uprobe ]] || skip "this kernel has no uprobes"
}

# These tests' samples all fit in one ring, so that a busy machine loses none.
trace() {
    pfleet record --call-graph dwarf,2048 "$@"
}

# weight_under FUNCTION [SELECTOR...]
weight_under() {
    total period --focus "$@"
}

counted() {
    pfleet stat --json -o stat.json "$@"
    jq -c '[.events[].total]' stat.json
}

@test "a weight gives bytes by call stack, and an errno weighs nothing" {
    trace -e syscalls:sys_exit_write/weight=ret/,syscalls:sys_enter_write/weight=fd/ -- ./known write 100
    written=(-e syscalls:sys_exit_write)
    assert_equal "$(total samples "${written[@]}")" 1100
    assert_equal "$(weight_under write_large "${written[@]}")" 100000
    assert_equal "$(weight_under write_small "${written[@]}")" 9000
    assert_equal "$(total unit "${written[@]}")" '"bytes"'
    assert_equal "$(total unit -e syscalls:sys_enter_write)" '"fd"'
}

@test "an event of the kernel that is limited to user space says why it sees nothing" {
    run pfleet record -e sched:sched_switch:u -- true
    assert_contains "$output" 'sched:sched_switch happens only in the kernel'
    run -0 pfleet stat -e cs:u,syscalls:sys_enter_write:u -- true
    assert_equal "$(grep -o '[^ ]* happens only' <<<"$output")" 'context-switches happens only'
}

@test "a weight is scaled by the period" {
    taskset -c "$(grep -oP '^Cpus_allowed_list:\s*\K\d+' /proc/self/status)" \
        pfleet record -c 10 -e syscalls:sys_enter_write/weight=count/ --filter 'count == 10' -- ./known write 100
    assert_equal "$(total samples) $(total period)" "90 9000"
}

@test "a filter narrows the -e before it, and each variant has its own table" {
    trace -e syscalls:sys_enter_write -e syscalls:sys_enter_write --filter 'count > 10' \
        --filter 'comm != "a/b,c)"' -- ./known write 100
    filtered='syscalls:sys_enter_write/filter=(count > 10) && (comm != "a/b,c)")/'
    assert_equal "$(pfleet report --json -e syscalls:sys_enter_write | jq -r '.events[] | "\(.samples) \(.event)"')" \
        "1100 syscalls:sys_enter_write"$'\n'"200 $filtered"
    assert_equal "$(total samples -e "$filtered")" 200
}

@test "stat filters too" {
    assert_equal "$(counted -e syscalls:sys_enter_write -e syscalls:sys_exit_write --filter 'ret < 0' \
        -e syscalls:sys_exit_write -- ./known write 100)" '[1100,100,1100]'
}

@test "an agent takes filters and probes from its file" {
    needs_uprobes
    start_fleet
    cp known "c$$"
    printf '%s\n' "event = syscalls:sys_enter_write/weight=count/" \
        "filter = count == 1000 && comm == \"c$$\"" "event = uprobe:$PWD/c$$:write_small" >agent.conf
    start_agent web1 --config agent.conf --call-graph none
    "./c$$" write 50
    stop "$AGENT_PID"
    assert_equal "$(total period -e syscalls:sys_enter_write)" 100000
    assert_equal "$(total samples -e 'uprobe:*')" 450
}

@test "wrong fields and filters are refused, with the fields that there are" {
    assert_fails 2 "did you mean 'bytes_req'" pfleet record -e kmem:kmalloc/weight=byte_req/ -- true
    assert_fails 2 "did you mean 'sched:sched_switch'" pfleet record -e sched_switch -- true
    assert_fails 2 "is not a number" pfleet record -e sched:sched_switch/weight=prev_comm/ -- true
    assert_fails 2 "fd, buf, count" pfleet record -e syscalls:sys_enter_write --filter 'size > 1' -- true
    assert_fails 2 "fd, buf, count" pfleet stat -e syscalls:sys_enter_write --filter 'fd >' -- true
    assert_fails 2 "do not match" pfleet record -e syscalls:sys_enter_write --filter 'fd == 1) || (fd == 2' -- true
    assert_fails 2 "cannot be filtered" pfleet record -e cpu-clock,kmem:kmalloc --filter 'node == 0' -- true
    assert_fails 2 "no event before it" pfleet record --filter 'fd == 1' -- true
    assert_fails 2 "cannot be weighed" pfleet stat -e kmem:kmalloc/weight=bytes_req/ -- true
    [[ ! -e pfleet.db ]]
}

@test "a uprobe is hit once for each call in threads and children, with whole stacks" {
    needs_uprobes
    for method in dwarf,2048 fp; do
        pfleet record --call-graph "$method" -e uprobe:./known:probed -- ./known probe 100
        assert_equal "$(total samples) $(total truncated)" "300 0"
        assert_stacks 100 ';caller;probed$'
        assert_equal "$(total samples --focus main)" 200
    done
    trace -e uretprobe:./known:probed -- ./known probe 100
    assert_equal "$(total samples --sym caller)" 300
    assert_equal "$(counted -a -e uprobe:./known:probed -- ./known probe 100)" '[300]'
}

@test "a uprobe keeps only its target's hits" {
    needs_uprobes
    mkfifo go
    start target.log ./known probe 100 go
    target=$STARTED_PID
    start_recording --call-graph none -e uprobe:./known:probed --pid "$target"
    ./known probe 7
    echo >go
    wait_until has_ended "$RECORDER_PID"
    assert_equal "$(total samples)" 300
}

@test "stripped code is probed by where a function starts, and nowhere else" {
    needs_uprobes
    start=$(nm known | awk '$3 == "probed" { print $1 }')
    strip known
    name=$(printf 'known+0x%x' "0x$start")
    trace -e "uprobe:./known:$name" -- ./known probe 10
    assert_equal "$(total samples --sym "$name")" 30
    assert_fails 2 "no such function" pfleet record -e "$(printf 'uprobe:./known:0x%x' $((0x$start + 1)))" -- true
}

@test "a C++ name probes each overload" {
    needs_uprobes
    cat >cart.cc <<<'struct Cart { void add(int); void add(char); };
                     void Cart::add(int) {} void Cart::add(char) {}
                     int main() { Cart cart; cart.add(1); cart.add(2); cart.add(char(3)); }'
    g++ -o cart cart.cc
    assert_equal "$(counted -e uprobe:./cart:Cart::add,uprobe:./cart:_ZN4Cart3addEc -- ./cart)" '[3,1]'
}

@test "a probe that cannot be placed says why" {
    needs_uprobes
    libc=$(ldd known | grep -o '/.*libc\.so\.6')
    assert_fails 2 "did you mean 'probed'" pfleet record -e uprobe:./known:probd -- true
    assert_fails 2 "IFUNC" pfleet record -e "uprobe:$libc:memcpy,uprobe:$libc:strlen" -- true
    assert_fails 2 "no call enters there" pfleet record -e uretprobe:./known:_start -- true
    assert_fails 1 "No such file" pfleet record -e uprobe:./none:main -- true
    mkfifo fifo
    assert_fails 2 "not an ELF file" pfleet record -e uprobe:fifo:main -- true
    head -c 2000 known >short
    assert_fails 2 "cannot place" pfleet record -e uprobe:short:main -- true
    objcopy --add-section .go.buildinfo="$WORKLOADS/known.c" known like-go
    assert_fails 2 "would crash a Go program" pfleet record -e uretprobe:like-go:probed -- true
}

@test "a kprobe is hit once for each call, or the kernel is said to lack them" {
    probes=kprobe:do_pipe2,kretprobe:do_pipe2
    if [[ ! -d /sys/bus/event_source/devices/kprobe ]]; then
        assert_fails 1 "this kernel has no kprobes" pfleet record -e "$probes" -- true
        return
    fi
    trace -e "$probes" -- ./known pipes 100
    assert_equal "$(total samples -e 'kprobe:*') $(total samples -e 'kretprobe:*')" "100 100"
}

# A pipe is two calls of kmalloc: its own record, and 16 buffers of 40 bytes, which take 1,024.
assert_pipes() {
    jq -e --argjson pipes "$1" '.lost == 0 and any(.rows[]; .sym == "alloc_pipe_info" and
        .allocations == 2 * $pipes and .requested > 640 * $pipes and .wasted >= 384 * $pipes and
        .allocated == .requested + .wasted and
        (.wasted_percent - 100 * .wasted / .allocated | fabs) < 0.001)' "$2" || { cat "$2" && false; }
}

@test "kmem finds known pipes, of a command and in a recording" {
    pfleet kmem --json -- ./known pipes 1000 >now.json
    assert_pipes 1000 now.json
    assert_contains "$(jq -c .notices now.json)" "perf_event_mmap allocates only because of the recording"
    pfleet record -e kmem -- ./known pipes 500
    pfleet kmem --json --sort comm,sym --comm known >stored.json
    assert_pipes 500 stored.json
    assert_equal "$(pfleet kmem --csv --top 1 | tr -d "\r" | cut -d, -f5-)" $'allocations,sym\n1000,alloc_pipe_info'
    run pfleet kmem -- sh -c 'exit 7'
    assert_equal "$status" 7
}

@test "kmem never adds unlike filters" {
    pfleet record -e kmem -e kmem --filter 'bytes_req > 500' -- ./known pipes 100
    pfleet kmem --json >both.json
    assert_pipes 100 both.json
    pfleet record -e kmem --filter 'bytes_req == 640' -- ./known pipes 100
    assert_equal "$(pfleet kmem --json --sym alloc_pipe_info | jq -c '[.total[]]')" '[100,64000,102400,38400,37.5]'
}

@test "a capture takes kmem with a filter, and a probe" {
    needs_uprobes
    start_fleet
    add_key operator operator
    cp known "c$$"
    start_agent web1 --allow-capture tracing
    wait_until pfleet hosts --host web1
    start load.log sh -c 'while "$0" pipes 10; do sleep 0.02; done' "./c$$"
    pfleet record --key operator.key --host web1 --capture pipes --for 1s --call-graph none \
        -e kmem --filter "bytes_req == 640 && comm == \"c$$\"" -e "uprobe:$PWD/c$$:main"
    assert_equal "$(pfleet kmem --capture pipes --json | jq -c '[.rows[].sym]')" '["alloc_pipe_info"]'
    assert_equal "$(percent sym main --capture pipes -e 'uprobe:*')" 100
}

@test "kmem says how to record what is missing" {
    record -- true
    assert_fails 1 "pfleet record -e kmem" pfleet kmem
}

peak_kb() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"
}

# flood CALLS: records a storm with rings as small as a limit on locked memory makes them, and sets
# PEAK_KB. The shell outlives the storm, so that the recorder can still be looked at.
flood() {
    rm -f go calm && mkfifo go
    start record.log setpriv --bounding-set -ipc_lock prlimit --memlock=$(($(nproc --all) * 600000)) \
        pfleet record -e syscalls:sys_enter_getppid --filter 'comm == "known"' -- \
        sh -c './known storm "$0" && touch calm && read -r _ <go' "$1"
    wait_until test -e calm
    PEAK_KB=$(peak_kb "$STARTED_PID")
    echo >go
    wait "$STARTED_PID"
}

@test "a flood costs counted lost samples, not memory" {
    export ASAN_OPTIONS=quarantine_size_mb=0 # or it would hold freed memory back
    flood 2000
    small_kb=$PEAK_KB
    flood 400000
    grep -q 'the rings hold only' record.log
    assert_that "$(total lost) > 0"
    assert_equal "$(($(total samples) + $(total lost)))" 400000
    assert_that "$PEAK_KB < $small_kb + 8192"
}

@test "reading the rings is not itself traced" {
    [[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] || skip "needs the host's process ids"
    start_recording -a --call-graph none -e raw_syscalls:sys_enter,kmem:kmalloc/leaf=call_site/
    ./known storm 10
    stop_recording
    assert_that "$(total samples --comm known) >= 10"
    assert_fails 1 "no tid matches" pfleet report -e 'raw_syscalls:*' --tid "$RECORDER_PID"
    # Interrupts may allocate on its time, but not as its reading of /proc does.
    assert_fails 1 "no " pfleet report -e 'kmem:*' --tid "$RECORDER_PID" --sym '*seq*'
}
