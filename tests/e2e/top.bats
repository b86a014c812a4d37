#!/usr/bin/env bats
# `pfleet top`, in a terminal of tmux's.

load helpers
load collecting

TERMINALS=0

terminal() {
    tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux$TERMINALS" "$@" 3>&-
}

# top ends first: the SIGCONT of a hangup can meet LeakSanitizer's SIGSTOP, and it then spins for ever.
close_terminal() {
    if [[ -f pid && ! -f status ]] && kill "$(<pid)"; then
        wait_until has_ended "$(<pid)" || true
    fi
    terminal kill-server 2>/dev/null || true
}

teardown() {
    screen || true # shown if the test fails
    close_terminal
    stop_all
}

# start_top FLAG...: at 100 by 24, under a shell that leaves its pid, its exit status, and the
# terminal's modes before and after.
start_top() {
    close_terminal
    TERMINALS=$((TERMINALS + 1))
    rm -f pid status
    # shellcheck disable=SC2016 # for the inner shell
    terminal new-session -d -x 100 -y 24 bash -c '
        ulimit -c 0; trap : INT QUIT; stty -g >before
        (echo $BASHPID >pid; exec pfleet top "$@")
        echo $? >status.new; stty -g >after; mv status.new status; read -r' bash "$@"
}

press() {
    terminal send-keys "$@"
}

screen() {
    terminal capture-pane -p "$@"
}

shows() {
    screen | grep -E -- "$1" || ! screen
}

lacks() {
    local shown

    shown=$(screen) && [[ $shown == *[![:space:]]* && $shown != *"$1"* ]]
}

await() {
    wait_until shows "$1"
}

# percent_shown REGEX: the first percentage of the row that matches.
percent_shown() {
    shows "$1" | grep -oE '[0-9.]+%' | head -n 1 | tr -d %
}

# assert_exit STATUS: and the terminal is as it was.
assert_exit() {
    wait_until test -e status
    assert_equal "$(<status)" "$1"
    assert_equal "$(<after)" "$(<before)"
    wait_until terminal_is_plain
}

terminal_is_plain() {
    [[ $(terminal display-message -p '#{alternate_on} #{cursor_flag}') == "0 1" ]]
}

show_scene() {
    make_fleet "$1" "$1.db" 1800000000
    start_top -i "$1.db" "${@:2}"
    await '^>'
}

@test "a function opens into its callers, their hosts and a host's processes" {
    show_scene fleet --window 5m
    shows "Samples: 31K of event 'cpu-clock', 2.00 cores"
    shows '^> +40.00% +████ +0.80 +postgres +\[\.\] ExecScan'
    press Down Down Enter
    await '6.25% .*└─ \[truncated\]'
    shows 'All > callers of Cart::total'
    press Down Down Enter
    await '50.00% .* 0.15 +web2'
    shows 'hosts under serve'
    press Down Enter
    await '100.00% .*shop +web2 +100'
    press Left Left Left
    await '^> +16.00% .*Cart::total'
    press h
    await '50.00% .* 0.16 +web2'
    press q
    assert_exit 0
}

@test "keys sort, count callees, and change the event and the range" {
    show_scene fleet
    shows 'last 1m .*08:00:10 to 08:01:10'
    press +
    await "Samples: 31K"
    press e
    await '60.00% .*ExecScan'
    shows "event 'page-faults'"
    press e c
    await '49.00% .* 0.00% +0.98 +shop +\[\.\] serve'
    press / s e r v Enter h
    await '50.00% .* 0.49 +web1'
    press Left Left c s s
    await '^> +50.00% .* 1.00 +postgres$'
    press Enter
    await '80.00% .*ExecScan'
    press '?'
    await 'pause; rows can still be opened'
}

@test "the sort key leads to services and languages, whose rows can be opened" {
    show_scene fleet --sort comm,pid
    press s
    await '50.00% .* shop$'
    shows 'by service'
    press s s
    await ' kernel$'
    press / k e r n e l Enter Enter
    await '^>.*\[k\] '
    shows 'All > kernel, by dso,sym'
}

@test "a filter finds a row beyond the first thousand" {
    show_scene large
    local last
    last=$(pfleet report -i large.db --sort sym --json | jq -r '.events[0].rows[-1].sym[:20]')
    press / "${last^^}" Enter
    await "^>.*\[\.\] $last"
    assert_equal "$(screen | grep -c ' shop ')" 1
    press / x
    await 'No row holds that'
    press Escape
    await '^>.*\[\.\] 000'
}

@test "odd names stay text, line up and open, at any size" {
    show_scene hostile --sort comm,dso,sym
    screen | grep -F '\x1b[2J\x0a  tab\x09.so        [.] line\x0abreak'
    screen | grep -F 'caf\xc3      日本語.so         [.] 関数'
    for row in 1 2 3 4 5 6; do
        press h
        await '^> +100.00% .*odd1'
        press Left Down
        await "^ All, by"
        echo "opened row $row"
    done
    terminal resize-window -x 40 -y 14
    await '^ +14.29%  \[\.\] 関数$'
    terminal resize-window -x 3 -y 2
    press Up '?' x / a Escape
    terminal resize-window -x 120 -y 30
    await 'Cores +Samples +Command'
}

@test "NO_COLOR turns colour off" {
    show_scene fleet
    screen -e | grep -E $'\e\\[3[1-7]m'
    NO_COLOR=1 start_top -i fleet.db --sort comm
    await '^>.*postgres$'
    assert_equal "$(screen -e | grep -cE $'\e\\[3[1-7]m')" 0
}

@test "the terminal is given back after a signal or an error" {
    make_fleet fleet pfleet.db 1800000000
    for ending in INT:0 TERM:0 HUP:0 QUIT:131; do
        start_top
        await ExecScan
        kill -"${ending%:*}" "$(<pid)"
        assert_exit "${ending#*:}"
    done
    start_top -e cpu-clok
    assert_exit 2
    shows "did you mean 'cpu-clock'"
    start_top -- ./missing
    assert_exit 1
    shows missing
}

@test "without a terminal, or with flags that conflict, it says so" {
    make_fleet fleet pfleet.db 1800000000
    assert_fails 2 "needs a terminal" pfleet top
    assert_fails 2 "needs a terminal" pfleet top -- touch ran
    [[ ! -e ran ]]
    assert_fails 2 "mix sampling" pfleet top -a -i pfleet.db
    assert_fails 2 "only the last 15m" pfleet top -a --window 1h
    assert_fails 2 "did you mean 'sym'?" pfleet top --sort smy
}

@test "a command's true profile is shown, and its status passed on" {
    build split split.c
    start_top -e cpu-clock:u --window 5m --delay 100ms -- sh -c './split 1000; exit 7'
    await ENDED
    assert_near "$(percent_shown sixty)" 60 5
    assert_near "$(percent_shown thirty)" 30 5
    press Enter
    await '100.00% .*└─ \[\.\] main'
    press q
    assert_exit 7
}

@test "a pause holds the figures, and quitting ends the command" {
    build split split.c
    start_top --delay 100ms -- sh -c 'echo $$ >command.pid; exec ./split 60000'
    await sixty
    press p
    await PAUSED
    press c
    await Children
    local held
    held=$(shows Samples:)
    press c
    await Overhead
    assert_equal "$(shows Samples:)" "$held"
    press p
    wait_until lacks "$held"
    press q
    assert_exit 0
    wait_until has_ended "$(<command.pid)"
}

@test "a fleet is followed through a hung aggregator, and a restart" {
    build split split.c
    start_fleet
    start_top --delay 100ms --window 5m
    await 'no data yet'
    mkfifo gate
    start split.log ./split 1000 gate
    start_agent web1 -F 999 -e cpu-clock:u --pid "$STARTED_PID"
    echo >gate
    wait_until has_ended "$AGENT_PID"
    await "Samples: $(pfleet report | grep -oE '[0-9]+ of event')"
    assert_near "$(percent_shown sixty)" 60 5

    kill -STOP "$AGGREGATOR_PID"
    await 'querying, '
    press Down
    await '^>.*thirty'
    kill -CONT "$AGGREGATOR_PID"
    stop "$AGGREGATOR_PID"
    await 'Retrying: cannot reach'
    shows '^>.*thirty'
    start_aggregator state --listen "$AGGREGATOR_ADDRESS"
    await ' live$'
    press h
    await '100.00% .*web1'
}
