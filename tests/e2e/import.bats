#!/usr/bin/env bats
# pfleet import: the text formats, other databases, and where the data goes.
# shellcheck disable=SC2154,SC2016

load helpers

PERF=$PFLEET_ROOT/tests/e2e/formats/shop.perf
FOLDED=$PFLEET_ROOT/tests/e2e/formats/shop.folded

stacks() {
    pfleet export "$@" 2>/dev/null | LC_ALL=C sort
}

# ask FILTER FLAG...
ask() {
    pfleet report --json "${@:2}" | jq -c "$1"
}

totals() {
    ask '[.events[] | [.event, .unit, .samples, .period]]' "$@"
}

@test "perf script: frames get their kinds, binaries and names" {
    pfleet import "$PERF"
    assert_equal "$(totals)" '[["cpu-clock","ns",3,750000000],["page-faults:u","count",1,7]]'
    assert_equal "$(stacks --mark-frames)" "node;[unknown];[node];JS:*render /srv/app.js:10:3_[j] 250000000
shop worker 2;main;read;vfs_read_[k];ext4_file_read_iter_[k] 250000000
shop;_start;start_main;main;Cart::total;discount_[i] 250000000"
    assert_equal "$(ask '[.events[].rows[] | [.pid, .tid, .dso, .sym]] | sort' -s pid,tid,dso,sym)" \
        '[[100,100,"shop","(anonymous namespace)::fill(int (*)(), [u8; 4])"],[100,100,"shop","Cart::total"],[100,102,"[ext4]","ext4_file_read_iter"],[200,200,"[jit]","JS:*render /srv/app.js:10:3"]]'
    assert_equal "$(ask '[.events[0].rows[] | select(.sym == "main") | .dso]' -s dso,sym --children)" '["shop"]'
    assert_equal "$(ask '[.events[].lost] | add')" 3
}

@test "perf script: the header gives the host and the end, and idle time counts towards rates" {
    pfleet import "$PERF"
    assert_equal "$(ask '[.since, .until, .events[0].cores, .events[0].rows[0].kernel, .hosts]' -s kernel)" \
        '["2026-03-03T10:00:01Z","2026-03-03T10:00:05Z",0.1875,"6.1.0-18-amd64",["web7"]]'

    pfleet import -o moved.db --name db1 --label zone=a --time '2026-05-01 12:00' "$PERF"
    assert_equal "$(ask '[.events[0].rows[] | [.time, .host, .samples]]' -i moved.db -s time,host --bucket 1s --label zone=a)" \
        '[["2026-05-01T12:00:00Z","db1",2],["2026-05-01T12:00:03Z","db1",1]]'
}

@test "perf script: each layout of a header is understood" {
    while IFS='|' read -r header expected; do
        rm -f pfleet.db
        printf '%s\n\t            1200 main+0x20 (/opt/shop)\n' "$header" | pfleet import -
        assert_equal "$(ask '.events[] | [.event, .unit, .period] + (.rows[] | [.comm, .pid, .tid, .sym])' -s comm,pid,tid,sym)" "$expected"
    done <<'END'
a 7 10.000001: cycles: |["cycles","count",1,"a",null,7,"main"]
dd     7/8     [003] U    10.000000001:        500 cycles:uppH: |["cycles:u","count",500,"dd",7,8,"main"]
x 1.5: [2] 9;     7 10.000001:       1000 cpu-clock/period=1000/u: |["cpu-clock:u","ns",1000,"x 1.5: [2] 9;",null,7,"main"]
two  gaps 7/7 10.000001: cpu-clock: |["cpu-clock","count",1,"two  gaps",7,7,"main"]
#1 7/7 10.000001: 5 cpu/event=0x3c,period=5/k: |["cpu/event=0x3c/k","count",5,"#1",7,7,"main"]
worker 3 31912 cpu-clock: |["cpu-clock","count",1,"worker 3",null,31912,"main"]
worker 3     7/7           1000 cs: |["context-switches","count",1000,"worker 3",7,7,"main"]
sh 7 [000] 10.000001: sched:sched_switch: prev_comm=sh ==> next_prio=120|["sched:sched_switch","count",1,"sh",null,7,"main"]
sh 7/9 10.000001: |["samples","count",1,"sh",7,9,"main"]
# 1 7 10.000001: 5 cycles: |["cycles","count",5,"# 1",null,7,"main"]
PERF_RECORD_X 7 10.000001: 5 cycles: |["cycles","count",5,"PERF_RECORD_X",null,7,"main"]
sh 7 10.000001: sched:sched_process_exec: filename=/PERF_RECORD_LOST|["sched:sched_process_exec","count",1,"sh",null,7,"main"]
1 2.0: a: 7 10.000001: 5 cycles: |["cycles","count",5,"1 2.0: a:",null,7,"main"]
12.5: x 7/7 U 10.000001: 5 cycles: |["cycles","count",5,"12.5: x",7,7,"main"]
sh 7/9|["samples","count",1,"sh",7,9,"main"]
END
    printf 'my shop cycles: \n\t1200 main\n' | pfleet import -o taskless.db -
    assert_equal "$(stacks -i taskless.db -e cycles)" 'my shop;main 1'
}

@test "perf script: samples without call chains, and source lines" {
    pfleet import - <<'END'
             add     7 10.000001:          2 cycles:      55cffec7514b outer+0x22 (/opt/a b)
  shop.c:12
             add     7 10.000002:          3 cycles:  ffffffff81000cb2 [unknown] ([unknown])
add     7 10.000003:          4 cycles:
	            114b inner+0x22
  inner.h:3 (inlined)
	            114b outer+0x22 (/opt/a b)
  shop.c:14
END
    assert_equal "$(stacks --mark-frames --root srcline)" $'[unknown]_[k] 3\ninner.h:3;outer;inner_[i] 4\nshop.c:12;outer 2'
    assert_equal "$(ask '[.events[0].rows[] | select(.srcline) | [.srcline, (.children_percent * 9 / 100 | round)]] | sort' -s srcline --children)" \
        '[["inner.h:3",4],["shop.c:12",2],["shop.c:14",4]]'
}

@test "perf script: text may have lost or changed its indentation" {
    cat >lines.perf <<'END'
dd     7 10.000001:          2 cycles:      55cffec7514b outer+0x22 (/opt/a b)
  shop.c:12
dd     7 10.000003:          4 cycles:
	            114b inner+0x22
  inner.h:3 (inlined)
	            114b outer+0x22 (/opt/a b)
  shop.c:14
	            1200 Builtin: (/opt/a b)
  a[1200]
	           f8a1d read+0xd (/usr/lib/libc.so.6)
  libc.so.6[f8a1d]
END
    printf 'dd 7/7          5 cycles:\n\t  1200 Builtin: (/a)\n\t  dd f (/a)\n' >untimed.perf
    printf 'dd 7 10.000001: 5 cycles:\n\t  1200 JS:f /a.js:1:2\n\t  dd main\n' >dsoless.perf
    for file in "$PERF" {lines,untimed,dsoless}.perf; do
        rm -f ./*.db
        pfleet import -o clean.db --time @1000 "$file"
        stacks -i clean.db --mark-frames --root host,comm,tid,srcline >expected
        [[ -s expected ]]
        for edit in 's/^\s*//' 's/\s\+/ /g; s/^ //' 's/\t//' 's/\t/    /' 's/^/    /'; do
            rm -f pfleet.db
            run -0 pfleet import --time @1000 - < <(sed "$edit" "$file")
            echo "$file $edit: $output"
            assert_equal "${#lines[@]}" 1
            stacks --mark-frames --root host,comm,tid,srcline | diff expected -
        done
    done
}

@test "perf script: without indentation, a header that was cut off is still no frame" {
    run -0 pfleet import - <<'END'
dd 7 10.000001: 5 cycles:
1200 read (/a)
1300 main (/a)
dd 7 10.0
1400 write (/a)
dd 7 10.000003: 2 cycles:
1300 main (/a)
END
    assert_contains "$output" 'skipped 2 lines that cannot be read; the first is line 4'
    assert_equal "$(stacks)" $'dd;main 2\ndd;main;read 5'
}

@test "perf script: a recorded command of several lines is all header" {
    for header in 'sh 7 10.000001: 5 cycles:' 'sh 7/7          5 cycles:'; do
        rm -f pfleet.db
        run -0 pfleet import - <<END
# cmdline : /usr/bin/perf record -g sh -c cd /srv
# warm up
sleep 1
echo step 2 done:
make
# event : name = cycles
$header
	            1200 main+0x20 (/opt/shop)
END
        assert_equal "${#lines[@]}" 1
        assert_equal "$(stacks)" 'sh;main 5'
    done
}

@test "bad lines are counted and located, and a bad header's frames join no other sample" {
    sed '/^shop .*5000.25/s/ *100.*//; /vfs_read/s/.kallsyms.*//' "$PERF" >bad.perf
    run -0 pfleet import bad.perf
    assert_contains "$output" 'bad.perf: skipped 7 lines that cannot be read; the first is line 11'
    assert_contains "$(stacks)" 'shop worker 2;main;read;ext4_file_read_iter 250000000'

    run -0 pfleet import -o folded.db - <<<$'a;b 1\n\nnonsense\na;c 2'
    assert_contains "$output" 'skipped 1 line that cannot be read: line 3'
    assert_equal "$(stacks -i folded.db)" $'a;b 1\na;c 2'
}

@test "folded stacks come back as they went in, and have no rates" {
    pfleet import "$FOLDED"
    assert_equal "$(stacks)" "$(LC_ALL=C sort "$FOLDED")"
    assert_equal "$(stacks --mark-frames)" "$(LC_ALL=C sort "$FOLDED")"
    assert_equal "$(totals)" '[["samples","count",100,100]]'

    pfleet import --name web7 --time '2026-03-03 10:00:02' -o both.db "$FOLDED"
    pfleet import -o both.db "$PERF"
    assert_contains "$(pfleet report -i both.db -e samples)" "100 of event 'samples'; lost 0"
    assert_equal "$(pfleet stat -i both.db -e samples --sort sym --json | jq -c '[.events[].rows[].per_second] | unique')" '[null]'
}

@test "fractional weights keep their proportions, across files too" {
    printf 'a;b 3\na;c 0.5\n' >one
    printf 'a;d 0.30000000000000004\na;e 2.5e-3\na;f 4.0\na;g 0\n' >two
    run -0 pfleet import --event time one two
    assert_contains "$output" 'scaled by 10,000'
    assert_equal "$(stacks -e time)" $'a;b 30000\na;c 5000\na;d 3000\na;e 25\na;f 40000'
}

@test "how a file was saved changes nothing" {
    for file in "$PERF" "$FOLDED"; do
        rm -f ./*.db
        pfleet import -o clean.db "$file"
        sed 's/$/\r/' "$file" >crlf
        sed 's/$/ \t/' "$file" >blanks
        sed G "$file" >spaced
        grep . "$file" >dense
        printf '\xef\xbb\xbf%s' "$(<"$file")" >marked
        { echo '# made in 2026' && cat "$file"; } >commented
        gzip <crlf >packed
        for variant in crlf blanks spaced dense marked commented packed; do
            run -0 pfleet import -o $variant.db - <$variant
            assert_equal "${#lines[@]}" 1
            assert_equal "$(stacks -i $variant.db --mark-frames)" "$(stacks -i clean.db --mark-frames)"
        done
    done
}

@test "what cannot be read truly is refused by name, and nothing is stored" {
    pfleet import -o old.db "$FOLDED"
    cp old.db before.db
    printf 'a;b 1 2\na;c 3 0\n' >differential
    printf 'a;b 1\na;c -3\n' >negative
    printf 'a;b 1e18\na;c 0.001\n' >wide
    printf 'Minutes of 3 March 2026\nPresent: 12\n' >prose
    printf '{"nodes": []}\n' >json
    iconv -t UTF-16 "$FOLDED" >utf16
    tr '\n' '\r' <"$FOLDED" >returns
    gzip <"$PERF" | head -c 200 >cut.gz
    xz <"$FOLDED" >packed.xz
    head -c 100 /dev/zero >zeros
    head -8 "$PERF" >empty
    while IFS='|' read -r file message; do
        assert_fails 1 "cannot import $file: $message" pfleet import -o old.db "$PERF" "$file"
        run -1 pfleet import -o new.db "$PERF" "$file"
    done <<'END'
differential|it has two columns of weights
negative|line 2: it has a negative weight
wide|line 2: the weights need more than 19 digits
prose|it is not a profile
json|it is not a profile
zeros|it is not a profile
utf16|it is UTF-16 text
returns|its lines end in bare carriage returns
cut.gz|its gzip data is cut short
packed.xz|it is packed with xz
empty|it has no samples
missing|cannot open it: No such file
.|Is a directory
END
    assert_fails 2 'several events' pfleet import -o old.db --event one "$PERF"
    assert_fails 2 'into itself' pfleet import -o old.db ./old.db
    assert_fails 2 'nothing to import' pfleet import
    cmp old.db before.db
    [[ ! -e new.db ]]
}

@test "a stack that is too deep keeps its leaf end" {
    echo "$(seq -s ';' 9000) 5" | pfleet import -
    assert_equal "$(stacks)" "[truncated];$(seq -s ';' 810 9000) 5"
    assert_equal "$(ask '.events[0].truncated')" 5
}

@test "a window that takes several batches keeps its total and its rate" {
    awk 'BEGIN { for (i = 0; i < 100000; i++)
        printf "a 7 10.%05d0: 10000 cpu-clock:\n\t1 %0200d (/a)\n", i, i }' | pfleet import -
    (($(sqlite3 pfleet.db 'SELECT count(*) FROM receipts') > 1))
    assert_equal "$(ask '.events[0] | [.period, (.cores * 1000 | round)]' -s comm)" '[1000000000,1000]'
}

@test "databases merge, and a second import adds nothing" {
    make_fleet fleet fleet.db 1700000000
    pfleet import -o web7.db "$PERF"
    gzip <web7.db | pfleet import -o all.db fleet.db -
    pfleet import -o all.db fleet.db web7.db
    assert_equal "$(stacks -i all.db --root host,comm)" \
        "$({ stacks -i fleet.db --root host,comm && stacks -i web7.db --root host,comm; } | LC_ALL=C sort)"
    assert_equal "$(pfleet stat -i all.db --until @1700100000 --json | jq .events)" \
        "$(pfleet stat -i fleet.db --json | jq .events)"
}

@test "an operator imports into an aggregator, and a reader may not" {
    start_aggregator
    add_key operator operator
    add_key reader reader
    assert_fails 1 'may not send data' pfleet import --key reader.key "$FOLDED"
    assert_fails 1 'not a profile' pfleet import --key operator.key "$FOLDED" - <<<nonsense
    assert_fails 1 'being written' pfleet import -o state/fleet.db "$FOLDED"

    pfleet import --key operator.key --time 1m "$PERF" "$FOLDED"
    assert_equal "$(totals --key reader.key)" \
        '[["samples","count",100,100],["cpu-clock","ns",3,750000000],["page-faults:u","count",1,7]]'
    [[ ! -e pfleet.db ]]
}

@test "an agent's key imports within its hosts, and a failure says what is stored" {
    start_aggregator
    add_key agent agent --hosts web7
    add_key reader reader
    awk 'BEGIN { print "# hostname : web7"
        for (i = 0; i < 100; i++) printf "a 7 %d.000000: 1000 cycles:\n\t1 f (/a)\n", i + 10
        print "a 7 9000.000000: 1000 cycles:" }' >long
    run -0 pfleet import --key agent.key --time now long
    assert_contains "$output" 'ends in the future'
    read -ra range <<<"${output##*see it all with }"
    assert_equal "$(totals --key reader.key "${range[@]}")" '[["cycles","count",101,101000]]'

    # The first batch is refused when the others are under way.
    head -7 long >short
    assert_fails 1 'at least 3 batches are stored' pfleet import --key agent.key "$FOLDED" short
}

@test "the public corpus imports with its known totals" {
    corpus=${PFLEET_CORPUS:-$PFLEET_ROOT/../shared/corpus}
    [[ -f $corpus/totals.tsv ]] || skip "there is no corpus in $corpus; PFLEET_CORPUS names another place"

    while IFS=$'\t' read -r file event samples period _; do
        rm -f pfleet.db
        pfleet import "$corpus/$file"
        event=$(sed -E 's/^-$/samples/; s/(:[ukh]*)[pH]+$/\1/; s/:$//' <<<"$event")
        found=$(pfleet report --json | jq -r --arg event "$event" '.events[] | select(.event == $event) | "\(.samples) \(.period)"')
        assert_equal "$file $found" "$file ${samples/-/${found% *}} $period"
    done < <(tail -n +2 "$corpus/totals.tsv")
    [[ -n $found ]]
}
