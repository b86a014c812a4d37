#!/usr/bin/env bats
# The agent is privileged and the files belong to anyone. A bad file costs its own names, no more.
# shellcheck disable=SC2016,SC2154

load helpers
load collecting

# Records ./victim beside a sound program, which must come out unharmed.
record_victim() {
    [[ -e split ]] || build split split.c
    timeout 20 pfleet record -e cpu-clock:u "$@" -- sh -c './victim 150 && ./split 150'
    assert_split_stacks --comm split
    assert_that "$(percent dso victim --comm victim) > 85"
}

# overwrite FILE SECTION: fills a section with bytes that make no sense.
overwrite() {
    local offset size

    read -r size offset < <(objdump -h "$1" | awk -v name="$2" '$2 == name { print $3, $6 }')
    head -c "$((16#$size))" "$PFLEET_BUILD/bin/pfleet" | tr '\0' '\377' |
        dd of="$1" bs=1 seek="$((16#$offset))" conv=notrunc status=none
}

helper_of() {
    pgrep -P "$1" -x pfleet-symbols
}

@test "a truncated or corrupt ELF file" {
    build victim split.c -g
    truncate -s -1500 victim
    record_victim
    for section in .eh_frame .debug_info .debug_line .debug_abbrev; do
        build victim split.c -g
        overwrite victim "$section"
        record_victim
        assert_that "$(percent sym sixty --comm victim) > 45"
    done
}

@test "a FIFO, a device or a loop of links where the debug file should be" {
    build victim split.c -g
    objcopy --only-keep-debug victim victim.debug
    objcopy --strip-all --add-gnu-debuglink=victim.debug victim
    for make in mkfifo "ln -s /dev/zero" "ln -s victim.debug"; do
        rm victim.debug
        $make victim.debug
        record_victim
    done
}

@test "a FIFO where the dwz file should be" {
    mkfifo alt
    printf '%s/alt\0%020d' "$PWD" 7 >altlink
    build victim split.c -g
    objcopy --add-section .gnu_debugaltlink=altlink victim
    record_victim
    assert_that "$(percent sym sixty --comm victim) > 45"
}

@test "a FIFO or a link where the binary was" {
    build other split.c -Dsixty=impostor
    for make in mkfifo "ln -s other"; do
        rm -f victim
        build victim split.c
        timeout 20 pfleet record -e cpu-clock:u -- \
            sh -c "kill -STOP \$PPID; ./victim 40; rm victim; $make victim; kill -CONT \$PPID"
        assert_that "$(percent dso victim --comm victim) > 80"
        assert_equal "$(percent sym impostor)" 0
    done
}

@test "a link out of the container's root is not followed" {
    needs_root
    mkdir root
    build root/victim split.c -g -static
    objcopy --only-keep-debug root/victim victim.debug
    objcopy --strip-all --add-gnu-debuglink=victim.debug root/victim
    for target in "$PWD/victim.debug" ../victim.debug; do
        ln -sf "$target" root/victim.debug
        record -- unshare -m sh -c 'mount --bind root root && cd root && mkdir -p old &&
                                    pivot_root . old && exec /victim 300'
        assert_that "$(percent dso victim --comm victim) > 90"
        assert_equal "$(percent sym sixty)" 0
    done
}

@test "a debug file that the binary's owner cannot read is not read" {
    needs_root
    build victim split.c -g
    objcopy --only-keep-debug victim victim.debug
    objcopy --strip-all --add-gnu-debuglink=victim.debug victim
    chown 65534 victim
    chmod 600 victim.debug
    record_victim
    assert_equal "$(percent sym sixty --comm victim)" 0
}

@test "a JIT map that is a link leaks nothing" {
    build jit jit.c
    echo '200000000 1000 the secret' >secret
    JIT_MAP_LINK=$PWD/secret record -- ./jit name
    assert_that "$(percent dso '[jit]') > 90"
    assert_equal "$(grep -c 'the secret' pfleet.db)" 0
}

@test "too much DWARF costs lines, and the report says so" {
    build victim split.c -g
    head -c 64M /dev/zero >huge
    objcopy --update-section .debug_str=huge victim
    objcopy --compress-debug-sections victim
    record_victim --dwarf-max 32M
    assert_that "$(percent sym sixty --comm victim) > 45"
    assert_equal "$(percent srcfile spin.h --comm victim)" 0
    assert_contains "$(pfleet report 2>&1)" "victim has no lines or inlined frames"
}

@test "a mangled name that would explode stays mangled" {
    name=_Z1fI1AI1BS1_E
    for i in {2..9} {A..Z}; do
        name+="S0_IS${i}_S${i}_E"
    done
    name+=Evv
    build victim split.c
    objcopy --redefine-sym "sixty=$name" victim
    record_victim
    assert_that "$(percent sym "$name" --comm victim) > 45"
}

@test "the helper has no privileges, and a hang or a crash of it does not stop collecting" {
    build split split.c
    cp split later
    mkfifo gate
    start_fleet
    start_agent web1 -e cpu-clock:u -F 999 -- \
        sh -c './split 300; ./later 300 gate; ./later 300 gate; exec sleep 60'
    wait_until pfleet report --sym ten
    helper=$(helper_of "$AGENT_PID")
    status=$(<"/proc/$helper/status")
    assert_contains "$status" $'CapPrm:\t0000000000000000'
    assert_contains "$status" $'Seccomp:\t2'
    [[ $status != *$'Uid:\t0\t'* ]]

    kill -STOP "$helper"
    echo >gate
    wait_until pfleet report --comm later --sym ten
    has_ended "$helper"
    kill -KILL "$(helper_of "$AGENT_PID")"
    echo >gate
    both_runs_are_named() { # ten() is the last function that each runs
        pfleet report --comm later --sym ten --sort pid --json | jq -e '.events[0].rows | length == 2'
    }
    wait_until both_runs_are_named
    assert_split_stacks --comm later
    assert_equal "$(total lost)" 0
}
