#!/usr/bin/env bats
# pfleet flame, on the scenes of tests/workloads/make_fleet.c. full/browser.bats runs its pages.

# shellcheck disable=SC2154 # bats' run sets stderr
load helpers

START=1700000040
SCRIPT="</script><script>alert('1')</script>"

scene() {
    make_fleet "$1" pfleet.db "$START"
}

# The JSON on stdin as sorted folded stacks.
fold_tree() {
    jq -r '. as $graph
        | def stack: if . == 0 then [] else
              ($graph.nodes.parent[.] | stack) + [$graph.frames.name[$graph.nodes.frame[.]]] end;
          .self | to_entries[] | select(.value > 0) | "\(.key | stack | join(";")) \(.value)"' | sort
}

# box TOOLTIP ATTRIBUTE: of the first box in graph.svg whose tooltip starts so.
box() {
    xmllint --xpath "string(//*[local-name()='rect'][starts-with(., \"$1\")]/@$2)" graph.svg
}

@test "the tree holds the stacks that export writes, of a file and of an aggregator" {
    serve_scene fleet
    for flags in "-i fleet.db" "--key reader.key --root host,unit" "-i fleet.db -e page-faults" \
        "-i fleet.db --root none --host web*" "-i fleet.db --max-stacks 4"; do
        read -ra words <<<"$flags"
        assert_equal "$(pfleet flame "${words[@]}" --json | fold_tree)" "$(pfleet export "${words[@]}" | sort)"
    done
    assert_equal "$(pfleet flame -i fleet.db --json |
        jq -c '[.measure, ((.self | add) * .scale * 1e6 | round), (.frames.kind | unique), .base]')" \
        '["cores",2000000,["jit","kernel","key","truncated","user"],null]'
}

@test "a picture's boxes are as wide as their stacks, in the order of their names" {
    scene fleet
    pfleet flame -o graph.svg
    assert_equal "$(box 'all: 2.00 cores, 100.00%' width)" 1199.50
    assert_equal "$(box 'shop: 1.00 cores, 50.00%' x)" 612.00
    assert_equal "$(box 'ssl3_read_bytes in libssl.so.3: 0.600 cores, 30.00%' width)" 359.50
    assert_equal "$(box ssl3_read_bytes x)" 804.00 # after [truncated]'s 1% and Cart::total's 15%
    assert_equal "$(box ssl3_read_bytes y)" $(($(box all y | cut -d. -f1) + 4 * 18)).00
}

@test "a picture has the colours of the page's light theme" {
    scene fleet
    pfleet flame -o graph.svg
    for kind in user kernel JIT inlined; do
        assert_equal \
            "$(xmllint --xpath "string(//*[local-name()='text'][.='$kind']/preceding-sibling::*[1]/@fill)" graph.svg)" \
            "$(grep -m 1 -oP -- "--flame-${kind,,}: \K#\w+" "$PFLEET_ROOT/http/static/flame.css")"
    done
}

@test "reversed, a function's stacks merge whatever called it" {
    scene fleet
    pfleet flame --reverse -o graph.svg
    assert_equal "$(box 'Cart::total in shop: 0.320 cores, 16.00%' y)" "$(box 'evalexpr' y)"
    assert_equal "$(box 'Cart::total in shop: 0.300 cores' x)" 12.00
    assert_equal "$(box '[truncated]: 0.0200 cores' x)" 192.00
}

@test "a differential graph is absolute, and has what is gone" {
    scene deploy
    pfleet flame --at @$((START + 60)) --window 1m -o graph.svg
    assert_equal "$(box 'ssl3_read_bytes in libssl.so.3: 0.200 to 0.200 cores per host' fill)" '#d5d9df'
    assert_equal "$(box 'log_debug in shop: 0 to 0.300 cores' fill)" '#f0705f'
    assert_equal "$(box 'tcp_sendmsg in [kernel.kallsyms]: 0.100 to 0 cores' fill)" '#5b9cf0'
    assert_equal "$(box 'Cart::total in shop: 0.200 to 0.400 cores' width)" 513.79 # 0.6 of 1.4
}

@test "two files are compared per host" {
    make_fleet deploy new.db "$START"
    make_fleet fleet old.db "$START"
    assert_equal "$(pfleet flame old.db new.db --host 'web*' --json |
        jq -c '[.measure, (.base, . | .source, ((.self | add) * .scale * 1e6 | round))]')" \
        '["cores per host","old.db",500000,"new.db",700000]'
}

# sides FLAG...: each box in which stacks end, with its base's weight and the new side's.
sides() {
    pfleet flame --json "$@" | jq -ec '[range(.self | length) as $i | select(.self[$i] + .base.self[$i] > 0) |
        [.frames.name[.nodes.frame[$i]], .base.self[$i], .self[$i]]] | sort'
}

@test "a rebuild does not make unnamed functions look gone and new" {
    scene rebuilt
    assert_equal "$(sides --base-host web1 --host web3)" '[["shop+[unnamed]",1000000000,1000000000]]'
    assert_equal "$(sides --base-host web1 --host web2)" \
        '[["shop+0x10",1000000000,0],["shop+0x20",0,1000000000]]'
}

@test "what is pruned on one side only does not look new or gone, and what is new still does" {
    printf 'main;%s\n' 'big 900' 'old 500' 'a;x 11' 'b;y 9' 'c 1' | pfleet import --name base -
    printf 'main;%s\n' 'big 900' 'new 500' 'a;x 9' 'b;y 11' 'c 1' | pfleet import --name next -
    assert_equal "$(sides --base-host base --host next --max-stacks 4)" \
        '[["[pruned]",21,21],["big",900,900],["new",0,500],["old",500,0]]'
}

@test "a symbol named like a script tag stays text in JSON, SVG and HTML" {
    scene markup
    assert_equal "$(pfleet flame --json | jq -r '.frames.name[2]')" "$SCRIPT"
    pfleet flame -o graph.svg
    assert_equal "$(xmllint --xpath 'string((//*[local-name()="text"])[last()])' graph.svg)" "$SCRIPT"
    assert_equal "$(xmllint --xpath 'count(//*[local-name()="script"])' graph.svg)" 0
    pfleet flame
    assert_equal "$(grep -oE '</?script|<!--' flame.html | xargs)" '<script </script <script </script'
}

@test "odd names, deep stacks and great weights give well-formed files" {
    for name in hostile large heavy; do
        make_fleet "$name" "$name.db" "$START"
        pfleet flame -i "$name.db" -o forward.svg
        pfleet flame -i "$name.db" --reverse -o reversed.svg
        xmllint --noout forward.svg reversed.svg
        pfleet flame -i "$name.db" --json | jq -e '(.self | add) == .period'
    done
}

@test "a page needs no other file" {
    scene fleet
    pfleet flame -o - >page
    assert_contains "$(<page)" "default-src 'none'"
    run -1 grep -E '^import |(src|href)=|url\(' page
}

@test "mistakes are refused, and spoil no file" {
    scene deploy
    cp pfleet.db old.html
    echo kept >flame.html
    assert_fails 2 "cannot tell the format of 'graph.png'" pfleet flame -o graph.png
    assert_fails 1 "no host matches 'app*'" pfleet flame --host 'app*'
    assert_fails 1 "cannot create no/graph.svg" pfleet flame -o no/graph.svg
    assert_fails 2 "is the database being read" pfleet flame -i old.html -o old.html
    assert_fails 2 "is the database being read" pfleet flame old.html pfleet.db -o old.html
    cmp old.html pfleet.db
    assert_equal "$(<flame.html)" kept
}

@test "data without a duration is compared per host, and says so if there are several" {
    for host in web{1..3}; do
        printf 'main;f 1000\nmain;g 5000\n' | pfleet import --name "$host" -
    done
    printf 'main;f 2000\nmain;g 5000\n' | pfleet import --name canary -
    pfleet flame --host canary --base-host 'web*' -o graph.svg
    assert_equal "$(box 'g: 5000 to 5000 count per host' fill)" '#d5d9df'
    assert_equal "$(box 'f: 1000 to 2000 count per host' width)" 276.42 # 3 of 13
    assert_equal "$(pfleet flame --host canary --base-host web1 --json | jq -r .measure)" count
}
