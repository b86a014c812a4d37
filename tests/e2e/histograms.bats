#!/usr/bin/env bats
# Histograms, heat maps and trace, on the real kernel.
# shellcheck disable=SC2154,SC2016

load helpers
load collecting
load cgroups

setup() {
    needs_root
    enter_sandbox
    pfleet list raw_syscalls:sys_enter >/dev/null 2>&1 || skip "this kernel has no tracepoints"
    build calls calls.c -D_GNU_SOURCE
}

# figure JQ SPEC [SELECTOR...]: of the first histogram.
figure() {
    pfleet hist --json "${@:2}" | jq ".histograms[0] | $1"
}

# calls_of SYSCALL FILE: "COUNT ERRORS {BY NAME}", from trace's JSON.
calls_of() {
    jq -r --arg name "$1" \
        '.rows[] | select(.syscall == $name) | "\(.count) \(.errors) \(.errors_by_name)"' "$2"
}

assert_known_calls() {
    assert_equal "$(calls_of getppid "$1")" "$2 0 {}"
    assert_equal "$(calls_of fchdir "$1")" "$((2 * $2)) $((2 * $2)) {\"EBADF\":$((2 * $2))}"
    assert_equal "$(calls_of chdir "$1")" "$((3 * $2)) $2 {\"ENOTDIR\":$2}"
}

@test "direct writes show in block latency, in sizes and in a heat map" {
    local sizes='block:block_rq_issue field=bytes' ended
    local ends='block:block_rq_complete/filter=rwbs == "WS"/ field=nr_sector' # of direct writes
    local write=(dd if=/dev/zero of=data bs=4k count=1000 oflag=direct conv=notrunc status=none)

    [[ -b $(findmnt -nvo SOURCE -T .) ]] && "${write[@]}" || skip "needs a disk with direct writes"
    pfleet record --interval 100ms --hist block-latency --hist "$sizes" --hist "$ends" -- "${write[@]}"

    # Some kernels record nothing while certain tasks run, not even a completion that interrupts them.
    ended=$(figure '.buckets[] | select(.low == 8) | .count' "$ends")
    assert_that "$ended >= 500"
    assert_that "$(figure .count block-latency) >= $((ended < 1000 ? ended : 1000))"
    assert_equal "$(figure .unit "$sizes")" '"bytes"'
    assert_that "$(figure '.buckets[] | select(.low == 4096) | .count' "$sizes") >= 1000"
    # Completions come in interrupts, and yet are credited to whoever issued them. With an I/O
    # scheduler that may now and then be another program.
    assert_that "$(figure .count block-latency --comm 'dd,kworker*') >= 500"
    assert_contains "$(pfleet hist 'block:block_rq_issue   field=bytes')" " 4K      8K "

    pfleet heatmap block-latency --bucket 100ms -o map.svg
    assert_equal "$(sed -n 's/.*<title>[-0-9]* [0-9:]*: \([0-9,]*\) from.*/\1/p' map.svg |
        tr -d , | awk '{ sum += $1 } END { print sum }')" "$(figure .count block-latency)"
    run -2 pfleet heatmap
    assert_contains "$output" "there are several histograms"
}

@test "trace counts a command's calls and errors exactly, and passes its status on" {
    run -7 --separate-stderr pfleet trace --json --comm calls -- \
        sh -c './calls errors 300; ./calls errors 200; exit 7'
    echo "$output" >trace.json
    assert_equal "$(jq .lost trace.json)" 0
    assert_known_calls trace.json 500
    [[ ! -e pfleet.db ]]

    pfleet trace --sort comm,syscall -- ./calls errors 10 >trace.txt
    grep -E '^ +30 +10 .* calls +chdir +ENOTDIR 10$' trace.txt
    pfleet trace --csv -- ./calls errors 10 | grep -E '^20,20,([0-9]+,){6}fchdir,EBADF 20'
}

@test "trace -e keeps the calls that it names" {
    pfleet record --hist syscall-latency -- ./calls errors 10
    assert_equal "$(pfleet trace --json -e '*chdir,getppid' | jq -c '[.unit, .count, (.rows | length)]')" '["ns",60,3]'
    assert_equal "$(pfleet trace --json -e chdir --sort comm | jq -c '.rows[] | [.count, .errors]')" '[30,10]'
    assert_fails 1 "no system call matches chdr" pfleet trace -e chdr
    assert_fails 2 "needs no -s" pfleet trace -s ls
}

@test "a 32-bit program's calls have their own names" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    # To a 64-bit program, these numbers would mean semget, exit and write.
    as --32 -o old.o <<<'.globl _start
        _start: mov $64, %eax; int $0x80
                mov $60, %eax; int $0x80
                mov $1, %eax; int $0x80'
    ld -m elf_i386 -o old old.o
    ./old || skip "this kernel runs no 32-bit programs"

    assert_equal "$(pfleet trace --json -- ./old | jq -c '[.rows[].syscall] | sort')" '["getppid","umask"]'
}

@test "two agents' histograms merge to the sum" {
    start_fleet
    assert_fails 2 "has no field 'x'" \
        pfleet-agent --key agent.key --check-config --hist 'sched:sched_wakeup field=x'
    start_agent web1 --hist syscall-latency -- ./calls errors 100
    wait "$AGENT_PID"
    start_agent web2 --hist syscall-latency -- ./calls errors 250
    wait "$AGENT_PID"

    pfleet trace --json >trace.json
    assert_known_calls trace.json 350
    pfleet trace --json --host web2 >trace.json
    assert_known_calls trace.json 250
    pfleet hist --json --sort host >apart.json
    assert_equal "$(jq -c '[.histograms[].host]  | sort' apart.json)" '["web1","web2"]'
    assert_equal "$(figure '[.buckets[] | [.low, .count]]' syscall-latency)" \
        "$(jq '[.histograms[].buckets[]] | group_by(.low) |
               map([.[0].low, (map(.count) | add)])' apart.json)"
}

@test "a capture builds a histogram, apart from the continuous data" {
    start_fleet
    add_key operator operator
    start_agent web1 --allow-capture tracing --call-graph none
    wait_until pfleet hosts
    pfleet record --key operator.key --host web1 --for 1s --capture waits --call-graph none \
        --hist runqueue-latency

    assert_that "$(figure .count runqueue-latency --capture waits) > 0"
    assert_fails 1 "no histograms" pfleet hist
}

@test "a pair of tracepoints, or of probes, times a known sleep" {
    local calls='syscalls:sys_enter_clock_nanosleep -> syscalls:sys_exit_clock_nanosleep'
    local probes="uprobe:$PWD/calls:nap -> uretprobe:$PWD/calls:nap" spec

    [[ -d /sys/bus/event_source/devices/uprobe ]] || skip "this kernel has no uprobes"
    build calls calls.c -D_GNU_SOURCE -O0
    pfleet record --hist "$calls" --hist "$probes" -- ./calls naps 50
    for spec in "$calls" "$probes"; do
        assert_equal "$(figure '[.count, .lost] | tostring' "$spec")" '"[50,0]"'
        assert_that "$(figure '.buckets[0].high' "$spec") > 2000000"
    done
    assert_that "$(figure .sum "$probes") > $(figure .sum "$calls")"
}

@test "a wait for the CPU belongs to the thread that was woken or preempted" {
    pfleet record --hist runqueue-latency -- ./calls naps 50
    assert_that "$(figure .count) >= 40" # in a virtual machine a nap can be over before it begins
    assert_equal "$(pfleet hist --json --sort comm | jq -c '[.histograms[].comm]')" '["calls"]'

    # Whichever of the two ends last has waited for all of the other's 200 ms.
    pfleet record --hist runqueue-latency -- ./calls spins 200
    assert_that "$(figure .sum) >= 190e6"
}

@test "a cgroup's histograms leave other programs out" {
    make_cgroups v2 app
    cp calls stranger
    start_recording -G "$TOP/app" --call-graph none --hist runqueue-latency --hist syscall-latency
    ./stranger naps 20
    run_in app ./calls naps 20
    stop_recording

    assert_that "$(figure .count runqueue-latency --comm calls --cgroup "$TOP/app") >= 15"
    assert_equal "$(pfleet hist --json --sort comm | jq -c '[.histograms[].comm] - ["sh"]')" \
        '["calls","calls"]'
}

@test "each call of a flood is either measured or counted as lost" {
    mkfifo go
    start calls.log sh -c ': >ready; read -r _ <go; ./calls flood 400000; : >flooded; read -r _ <go'
    local shell=$STARTED_PID pair='syscalls:sys_enter_getppid -> syscalls:sys_exit_getppid'
    wait_until test -e ready
    start_recording -e cpu-clock -F 1 --call-graph none --hist "$pair" -p "$shell"
    kill -STOP "$RECORDER_PID"
    echo >go
    wait_until test -e flooded
    kill -CONT "$RECORDER_PID"
    stop_recording

    assert_that "$(figure .lost) > 0 && $(figure .count) > 0"
    assert_equal "$(figure '.count + .lost')" 400000
    assert_contains "$(tr -d , <record.log)" "got $(figure .count) values and lost $(figure .lost);"
}

@test "pfleet's own system calls are left out" {
    start_recording --hist syscall-latency --interval 100ms --call-graph none
    cp calls "calls$$"
    "./calls$$" errors 100
    stop_recording

    pfleet trace --json -i pfleet.db --sort pid >trace.json
    assert_equal "$(jq "[.rows[] | select(.pid | tostring == \"$RECORDER_PID\")] | length" trace.json)" 0
    assert_that "$(jq '.rows | length' trace.json) > 0"
}

@test "views of profiles leave histograms out" {
    build split split.c
    pfleet record --hist syscall-latency -- ./split 100

    assert_equal "$(pfleet report --json | jq -c '[.events[].event]')" '["cpu-clock"]'
    run -0 sh -c 'pfleet export; pfleet list -i pfleet.db; pfleet stat --sort comm
                  pfleet diff pfleet.db pfleet.db; pfleet flame --json'
    [[ $output != *syscall-latency* ]]
    assert_fails 1 "see \`pfleet hist\`" pfleet report -e syscall-latency
}

@test "a wrong SPEC is refused before the command runs" {
    refuses() {
        assert_fails 2 "$1" pfleet record --hist "$2" -- touch ran
    }
    refuses "did you mean 'block-latency'" block-latncy
    refuses "did you mean 'bytes'" 'block:block_rq_issue field=byte'
    refuses "is not a number" 'block:block_rq_issue field=comm'
    refuses "name one" 'sched:sched_wak* field=pid'
    refuses "a tracepoint or a probe" 'page-faults -> cpu-clock'
    refuses "has no field 'pid'" 'sched:sched_wakeup -> sched:sched_switch on=pid'
    assert_fails 2 "has no stacks" pfleet trace --sort sym -- touch ran
    [[ ! -e ran && ! -e pfleet.db ]]

    pfleet record -- true
    assert_fails 1 "--hist 'syscall-latency'" pfleet trace
    assert_fails 2 "quote it" pfleet hist block:block_rq_issue field=bytes
    assert_fails 2 "has no stacks" pfleet hist --sort sym
    assert_fails 2 "end the name in .svg" pfleet heatmap -o map.png
    become_nobody
    assert_fails 1 "cannot measure 'syscall-latency'" "${NOBODY[@]}" ./pfleet trace -- true
}
