#!/usr/bin/env bats
# Aggregators that share a ClickHouse cluster. tests/e2e/full/clickhouse.bats has the slower tests.
# shellcheck disable=SC2086,SC2154,SC2030,SC2031 # a verb is several words; bats' run sets stderr

load helpers
load clickhouse
load ../chaos/ledger

VIEWS=(
    report 'report --children' 'report --sort sym --children -n' 'report --sort pid,tid,srcline'
    'report --sort time,label.service,unit --bucket 1m' 'report --focus main --comm sh* --top 2'
    'report --callers main' 'report --callees main' 'report --capture stall --sort host,srcfile'
    stat 'stat --sort label.service -e ipc' 'stat --sort sym -e cpu-clock' outliers
    'diff --host web1 --base-host web2' hist 'trace --sort host,syscall' kmem timechart
    hosts captures list
)

# answers SOURCE RANGE...: without what tells the sources apart, or the last digits of rates.
answers() {
    local view

    for view in "${VIEWS[@]}"; do
        echo "$view"
        read -ra view <<<"$view"
        pfleet "${view[@]}" "$@" --json | jq -ec 'del(.source, .base.source?) |
            walk(if type == "number" and floor != . then . * 1e4 | round else . end)'
    done
    pfleet export "$@" --root host,comm,dso | sort
    pfleet heatmap syscall-latency "$@" -o - | grep -c '<rect'
    pfleet flame "$@" -o flame.svg && grep -c '<rect' flame.svg
}

@test "every view is the same as from the file that was imported, twice, and names stay text" {
    local start=$((EPOCHSECONDS / 60 * 60 - 900))
    local range=(--since "@$((start - 60))" --until "@$((start + 600))")

    start_cluster
    start_aggregators
    make_fleet minutes fleet.db "$start"
    make_fleet hostile fleet.db "$start"
    echo "x');DROP TABLE pfleet.facts; -- @ \\ snapshot_1 5" |
        pfleet import -o fleet.db --name "o'hara@\`" --label "k=v'@" --time "@$start" -
    pfleet import --key operator.key fleet.db
    pfleet import --key operator.key --server "${ADDRESS_OF[peer]}" fleet.db
    VIEWS+=("report --sort sym,label.k --host o'h* --label k=v'@ --focus x')*,DROP*")

    answers -i fleet.db "${range[@]}" >expected
    answers "${range[@]}" >found
    diff expected found
    (($(sql 0 'SELECT count() FROM pfleet.samples') * $(sql 1 'SELECT count() FROM pfleet.samples') > 0))
    [[ ! -e state/fleet.db ]]
}

@test "totals are exact though a shard and an aggregator are killed under load" {
    start_cluster
    start_aggregators
    start_sources 6
    await_more

    kill_server 1
    assert_fails 1 "a shard is down" pfleet report
    wait_until grep -q 'leaving batches with the agents: ClickHouse' state.log peer.log
    start_server 1
    await_more
    stop "${PID_OF[state]}" KILL || true
    await_more
    assert_exact
}

@test "the store agrees with the model" {
    start_cluster
    store_test store_model -p /model/deleting-while-expiring
    store_test maintenance
    store_test rates
    store_test selectors
}

@test "credentials come from a file and show nowhere, and HTTPS is verified" {
    mkdir cluster
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
        -keyout cluster/tls.key -out cluster/tls.crt 2>log
    start_cluster 0
    local secure=(--store clickhouse --clickhouse "https://127.0.0.1:$((PORT + 1))")
    local flags=("${secure[@]}" --clickhouse-ca cluster/tls.crt --clickhouse-credentials secret)
    local aggregator=(pfleet-aggregator --state state --listen 127.0.0.1:0)

    assert_fails 2 "--clickhouse-ca" "${aggregator[@]}" "${secure[@]}"
    printf 'user = pfleet\npassword = s3cret\n' >secret
    chmod 644 secret
    assert_fails 2 "chmod o= secret" "${aggregator[@]}" "${flags[@]}"
    chmod o= secret
    assert_fails 2 "check the user and the password" "${aggregator[@]}" "${flags[@]}"
    [[ $stderr != *s3cret* ]]
    echo 's3cret=word' >secret
    assert_fails 2 "secret:1: expected one user" "${aggregator[@]}" "${flags[@]}"
    [[ $stderr != *s3cret* ]]

    printf '\xef\xbb\xbfuser=pfleet\r\npassword = "s3cret word"  # ours\r\n' >secret
    start_aggregator state "${flags[@]}"
    add_key operator operator
    echo 'main;work 7' | pfleet import --key operator.key -
    assert_equal "$(pfleet export --key operator.key)" 'main;work 7'
    run -1 grep -a s3cret state.log "/proc/$AGGREGATOR_PID/cmdline"
}

@test "wrong flags are explained, and a password in a URL is not repeated" {
    local check=(pfleet-aggregator --check-config) url=http://127.0.0.1:8123

    "${check[@]}" --store clickhouse --clickhouse "$url/, https://[::1]:8443"
    assert_fails 2 "did you mean 'clickhouse'?" "${check[@]}" --store clikhouse
    assert_fails 2 "needs an address" "${check[@]}" --store clickhouse
    assert_fails 2 "add --store clickhouse" "${check[@]}" --clickhouse $url
    check+=(--store clickhouse)
    assert_fails 2 "not an HTTP or HTTPS address" "${check[@]}" --clickhouse 127.0.0.1:9000
    assert_fails 2 "not a plain name" "${check[@]}" --clickhouse $url --clickhouse-database "a'b"
    assert_fails 2 "limits only a SQLite store" "${check[@]}" --clickhouse $url --max-size 1G
    for url in 'http://me:s3,cret@127.0.0.1' "$url/?password=s3,cret"; do
        assert_fails 2 "--clickhouse-credentials" "${check[@]}" --clickhouse "$url"
        [[ $stderr != *s3* ]]
    done
}

@test "ClickHouse remembers a revoked key, also for an aggregator that starts without it" {
    start_cluster 0
    start_aggregator state "${STORE[@]}"
    add_key ana operator
    add_key bo operator
    echo 'f 1' | pfleet import --key ana.key -
    cp -a state/clients old-clients
    pfleet key revoke ana --state state
    stop "$AGGREGATOR_PID"
    rm -r state/clients
    mv old-clients state/clients

    stop "${SERVERS[0]}"
    start_aggregator state "${STORE[@]}" --listen "$AGGREGATOR_ADDRESS"
    assert_fails 1 ClickHouse pfleet record --key ana.key --host '*' --for 1s
    start_servers
    wait_until pfleet hosts --key bo.key
    assert_fails 1 "refused this key" pfleet hosts --key ana.key
}
