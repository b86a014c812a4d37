#!/bin/sh
# What needs a machine of its own: CPUs that come and go, a module, and Debian's default for who may
# profile.
#
# qemu: -cpu cortex-a72,pmu=on -smp 3

# shellcheck source=tests/vm/session.sh
. "$(dirname "$0")/../session.sh"

# set_online CPU 0|1
set_online() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# is_recorded KEY TEXT
is_recorded() {
    pfleet report -i "$name.db" --sort "$1" 2>/dev/null | grep -qF "$2"
}

# burn CPU COMM: keeps that CPU busy under that name, until the recording has seen it.
burn() {
    ln -s /bin/split "/tmp/$2"
    taskset -c "$1" "/tmp/$2" 1000000 &
    burner=$!
    wait_until is_recorded comm "$2"
    kill $burner
    wait $burner 2>/dev/null
}

# record_during NAME FLAG...: records the whole machine while the function NAME runs.
record_during() {
    name=$1
    shift
    pfleet record -a -o "$name.db" -F 49 --interval 500ms "$@" 2>"$name.record.stderr" &
    recorder=$!
    wait_until grep -qs 'press Ctrl-C' "$name.record.stderr"
    $name
    kill $recorder
    wait $recorder
    echo $? >"$name.record.status"
}

hotplug() {
    burn 2 past-the-gap
    set_online 1 1
    burn 1 came-late
    set_online 2 0
    burn 0 meanwhile
    set_online 2 1
    burn 2 came-back
    # So quickly that the list of online CPUs looks unchanged.
    set_online 1 0
    set_online 1 1
    burn 1 blinked
}

# The kernel's names are read first. On loading, this module times each of its algorithms.
module() {
    wait_until is_recorded dso '[kernel.kallsyms]'
    insmod /lib/raid6_pq.ko*
}

set_online 1 0
count gap -a -A -e cpu-clock,cycles -- true
record_during hotplug -e cpu-clock,cycles
keep hotplug.json pfleet report -i hotplug.db --json --sort comm

record_during module
describe module

cp /proc/sys/kernel/perf_event_paranoid paranoid
as_nobody() {
    su nobody -c "cd /tmp && $*"
}
keep denied-record as_nobody pfleet record -- true
keep denied-stat as_nobody pfleet stat -- true
keep denied-doctor as_nobody pfleet doctor
echo 2 >/proc/sys/kernel/perf_event_paranoid
keep allowed.record as_nobody pfleet record -e cycles -- split 500
cp /tmp/pfleet.db allowed.db
describe allowed
keep allowed-counter.json pfleet stat -i allowed.db --json -e cycles:u
