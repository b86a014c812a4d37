#!/usr/bin/env bats
# `pfleet record --host`: real agents on the real kernel, which all watch this one machine.
# shellcheck disable=SC2154,SC2034

load helpers
load collecting
load capturing
load cgroups

# assert_refused REASON FLAG...: by web1, with the exit status $STATUS (default 1).
assert_refused() {
    capture --host web1 --for 1s "${@:2}"
    assert_equal "$status" "${STATUS:-1}"
    assert_contains "$stderr" "1 refused (web1): "
    assert_contains "$stderr" "$1"
    assert_contains "$stderr" "no host delivered"
}

@test "a capture reaches two of three agents, and leaves their continuous totals alone" {
    build "split$$" split.c
    start_agents web1:-F499 web2:-F499 db1:-F499
    start_capture both web1,web2 -F 1999
    "./split$$" 800
    stop "$CAPTURE_PID" INT
    assert_contains "$(<both.log)" "2 delivered (web1, web2)"
    assert_contains "$(<both.log)" "to see it: pfleet report --key operator.key --capture both"
    assert_contains "$(<state.log)" "the key 'operator' asks for the capture both: --host 'web1,web2'"
    assert_contains "$(<web1.log)" "--for 5m --call-graph 'none' --freq '1999'"
    assert_lacks capture db1.log

    # Delivered means stored: nothing is waited for here.
    assert_equal "$(hosts_of --capture both)" "web1 web2"
    assert_contains "$(sed 's/\([0-9]\),/\1/g' both.log)" "captured $(total samples --capture both) samples"
    for host in web1 web2 db1; do
        stop "${AGENTS[$host]}"
    done

    # 400 samples are good to 5%, so the margins are four times that. Time that is stolen from a VM
    # adds to every host alike.
    local undisturbed
    undisturbed=$(total period --host db1 --comm "split$$")
    assert_that "$undisturbed > 0.6e9"
    for host in web1 web2; do
        assert_near "$(total period --host $host --comm "split$$") / $undisturbed" 1 0.2
        assert_near "$(total samples --host $host --comm "split$$") / $undisturbed * 1e9" 499 100
        assert_near "$(total period --host $host --comm "split$$" --capture both) / $undisturbed" 1 0.2
    done
    assert_equal "$(pfleet hosts --json | jq '[.hosts[] | select(.shared_name)] | length')" 0
}

@test "labels and the key's --hosts choose among idle agents, and a name is used once" {
    start_agents web1:--label=zone=eu:--interval=5m web2:--label=zone=us web3:--label=zone=eu
    add_key narrow operator --hosts 'web1,web2'
    wait_until pfleet hosts --host web3
    capture --key narrow.key --host 'web*' --label 'zone=e*' --for 200ms
    assert_equal "$status" 0
    assert_contains "$stderr" "1 delivered (web1)"
    assert_contains "$stderr" "1 refused (web3): it is outside this key's --hosts"
    assert_lacks capture web2.log web3.log

    local name
    name=$(pfleet captures --json | jq -r '.captures[0].capture')
    assert_equal "$(pfleet hosts --json --capture "$name" | jq -c '[.hosts[] | .host, .labels.zone]')" '["web1","eu"]'
    assert_fails 2 "there is a capture called $name" "${CAPTURE[@]}" --host web1 --for 1s --capture "$name"
    assert_fails 1 "no agent matches" "${CAPTURE[@]}" --host 'db*' --for 1s
}

@test "a reader's key, an agent's key, and an agent set to none refuse" {
    start_agents web1:--allow-capture=none
    assert_fails 1 "may not start captures" pfleet record --key reader.key --host web1 --for 1s
    assert_fails 1 "has the role agent" pfleet record --key agent.key --host web1 --for 1s
    assert_lacks capture web1.log
    assert_refused "--allow-capture sampling"
    assert_lacks started web1.log
}

@test "sampling refuses what tracing allows" {
    pfleet list sched:sched_switch | grep -q sched_switch || skip "there are no tracepoints here"
    start_agents web1 web2:--allow-capture=tracing
    capture --host 'web*' -e sched:sched_switch --filter 'prev_pid >= 0' --for 300ms
    assert_equal "$status" 0
    assert_contains "$stderr" "1 delivered (web2)"
    assert_contains "$stderr" "needs tracing"
    assert_contains "$stderr" "1 refused (web1)"
    assert_equal "$(hosts_of --capture "$output")" web2
    assert_that "$(total samples --capture "$output") > 0"

    capture --host web2 -e kmem --for 100ms --capture memory
    assert_contains "$stderr" "to see it: pfleet kmem --key operator.key --capture memory"

    # The probe is on a copy, so that it disturbs no one else.
    cp "$(type -P bash)" shell
    start_capture probed web2 -e "uprobe:$PWD/shell:main" --hist runqueue-latency
    ./shell -c :
    ./shell -c :
    stop "$CAPTURE_PID"
    assert_equal "$(total samples --capture probed)" 2
    assert_that "$(pfleet hist --capture probed --json | jq '.histograms[0].count') > 0"
}

@test "the agent's caps have the last word, and say how to lift them" {
    start_agents web1:--capture-freq-max=500:--capture-time-max=5m
    assert_refused "up to 500 Hz" -F 501
    assert_refused "--capture-time-max" --for 6m
    STATUS=2 assert_refused "unknown event 'cpu-clok'; did you mean" -e cpu-clok
    STATUS=2 assert_refused "add --call-graph fp, or" -e off-cpu --call-graph dwarf

    start_capture first web1 # at 500 Hz, not 999
    start_capture second web1
    assert_refused "runs 2 captures already"
    assert_fails 2 "second" "${CAPTURE[@]}" --host web1 --for 1s --capture second
    stop "$CAPTURE_PID"
    capture --host web1 --for 100ms
    assert_equal "$status" 0
}

@test "a capture's batches outlast the aggregator, and an agent that is back takes the next" {
    start_agents web1
    start_capture torn web1 --interval 100ms
    stop "$AGGREGATOR_PID" KILL || true
    wait_until grep -q 'lost the connection' torn.log
    wait_until grep -q 'keeping batches in the spool' web1.log
    start_aggregator state --listen "$AGGREGATOR_ADDRESS"
    wait_until awk '/sending to/ { count++ } END { exit count < 2 }' web1.log
    capture --host web1 --for 100ms
    assert_contains "$stderr" "1 delivered (web1)"

    stop "${AGENTS[web1]}"
    pfleet captures --json | jq -e '.captures[] | select(.capture == "torn") | .samples' >stored
    assert_contains "$(tr -d , <web1.log)" "the capture torn after $(<stored) samples"
}

@test "captures are listed, deleted one by one, and expire without the continuous data" {
    start_agents web1 web2
    assert_fails 1 "capture" pfleet captures
    "${CAPTURE[@]}" --host 'web*' --for 100ms --capture first
    "${CAPTURE[@]}" --host web2 --for 100ms --capture second
    listed() {
        pfleet captures --json "$@" | jq -r '[.captures[] | "\(.capture):\(.hosts | join(","))"] | join(" ")'
    }
    assert_equal "$(listed)" "second:web2 first:web1,web2"
    assert_equal "$(listed --host web1 | cut -d : -f 1)" first
    assert_equal "$(pfleet captures --csv | cut -d , -f 1 | xargs)" "capture second first"

    pfleet delete --key operator.key --capture first --host web1
    assert_equal "$(listed)" "second:web2 first:web1,web2"
    pfleet delete --key operator.key --capture first --host web1 --yes
    pfleet delete --key operator.key --capture second --yes
    assert_equal "$(listed)" "first:web2"

    wait_until pfleet report --host web2
    stop "$AGGREGATOR_PID"
    start_aggregator state --listen "$AGGREGATOR_ADDRESS" --retain capture=1s
    wait_until assert_fails 1 "capture" pfleet captures
    pfleet report --host web2
}

@test "--cgroup narrows a capture, which never leaves the agent's own target" {
    make_cgroups v2 shop.service other.service
    grep -q ' cgroup .*perf_event' /proc/mounts && skip "perf events follow a v1 hierarchy here"
    build split split.c
    cp split outsider
    start_agents web1 "web2:--cgroup=$TOP/shop.service"
    start_capture whole web2
    local whole=$CAPTURE_PID
    start_capture narrow web1 --cgroup "$TOP/shop.service"
    run_in other.service ./outsider 100
    run_in shop.service ./split 200
    stop "$CAPTURE_PID"
    stop "$whole"
    for name in narrow whole; do
        assert_that "$(percent comm split --capture $name) > 90"
        assert_equal "$(percent comm outsider --capture $name)" 0
    done

    capture --host web2 --cgroup "$TOP/shop.service/../other.service" --for 1s
    assert_contains "$stderr" "1 refused (web2): the agent watches only a part of its host"
    capture --host 'web*' --unit "nothing$$" --for 1s
    assert_equal "$status" 1
    assert_contains "$stderr" "2 failed (web1, web2): --unit: the unit nothing$$.service has no cgroup"
}

@test "an agent that follows a command captures its descendants, and nothing else" {
    needs_root
    [[ -e /proc/$$/task/$$/children ]] || skip "this kernel does not list a task's children"
    build split split.c
    start_agents
    start_agent web1 -- sh -c 'mkfifo go; (read -r _ <go; ./split 200; touch finished); exec sleep 60'
    wait_until grep -q 'sending to' web1.log
    wait_until test -p go
    start_capture tasks web1 -e cpu-clock,off-cpu
    echo >go
    wait_until test -e finished
    stop "$CAPTURE_PID"
    assert_that "$(percent comm split --capture tasks -e cpu-clock) > 90"
    assert_that "$(total period --capture tasks -e off-cpu --comm sh) > 0.15e9" # waiting for split
}

@test "what makes no sense for a capture is refused before anyone is asked" {
    assert_fails 2 "--for 10s" pfleet record --host web1
    assert_fails 2 "never runs a command" pfleet record --host web1 --for 1s -- touch ran
    assert_fails 2 "--output cannot go with --host" pfleet record -o x.db --host web1 --for 1s
    assert_fails 2 "--name cannot go with --host" pfleet record --host web1 --for 1s --name web2
    assert_fails 2 "--unit or --cgroup" pfleet record --host web1 --for 1s -p 1
    assert_fails 2 "did you mean 'block-latency'" pfleet record --host web1 --for 1s --hist blok-latency
    assert_fails 2 "only one of -F and -c" pfleet record --host web1 --for 1s -F 9 -c 9
    assert_fails 2 "cannot be a capture's name" pfleet record --host web1 --for 1s --capture 'a b'
    assert_fails 2 "needs an operator's key" pfleet record --host web1 --for 1s
    assert_fails 2 "--host 'web*'" pfleet record --capture slow --for 1s
    touch web1 web2
    assert_fails 2 "quote it: --host 'web*'" pfleet record --for 1s --host web*
    assert_equal "$(echo *)" "web1 web2"
}
