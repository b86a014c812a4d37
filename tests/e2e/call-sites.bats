#!/usr/bin/env bats
# The lines of callers and the attributes of processes, from a recording to a report.

load helpers
load collecting
load cgroups

# line_of COMMENT: the srcline in call_sites.c that ends in it.
line_of() {
    echo "call_sites.c:$(grep -n "// $1\$" "$WORKLOADS/call_sites.c" | cut -d : -f 1)"
}

# children_percent COMMENT: the share of the samples that have that line on their stacks.
children_percent() {
    jq -e --arg line "$(line_of "$1")" \
        '.events[0].rows[] | select(.srcline == $line) | .children_percent' lines.json
}

# The program spins for exact CPU times, which 600 samples measure to within a few of them.
assert_call_sites() {
    record -- ./call_sites
    pfleet report --json --children --sort srcline >lines.json
    assert_near "$(children_percent first)" 10 5
    assert_near "$(children_percent second)" 30 5
    assert_near "$(children_percent third)" 60 5
    assert_equal "$(children_percent 'in outer')" "$(children_percent third)"
    assert_equal "$(children_percent 'in inner')" "$(children_percent third)"
}

@test "--children --sort srcline shows the lines of calls, inlined ones too" {
    for flags in -gdwarf-4 '-gdwarf-5 -flto'; do
        # shellcheck disable=SC2086 # they are several words
        build call_sites call_sites.c $flags
        assert_call_sites
    done
}

@test "and so it does for a program that clang compiled" {
    command -v clang >/dev/null || skip "needs clang"
    CC=clang build call_sites call_sites.c -g
    assert_call_sites
}

@test "a recorded process has the service of its systemd unit" {
    make_cgroups v2 shop.service
    build split split.c
    run_in shop.service pfleet record -e cpu-clock:u -- ./split 100
    assert_near "$(percent service shop --comm split)" 100 0.01
}
