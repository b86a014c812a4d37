#!/usr/bin/env bats
# The server of `pfleet web`: its API, its guards and /metrics.

load helpers
load web

FILE_TOKEN=0123456789abcdef-token
RANGE='since=@1799999940&until=@1800000120'

serve_file() {
    make_fleet "$1" "$1.db" 1800000000
    start_web -i "$1.db" "${@:2}"
}

has_queries() {
    [[ $(pgrep -c -P "$WEB_PID") == "$1" ]]
}

# A query that stays under way until it is cancelled, since its file has become a pipe.
block_source() {
    rm reader.key
    mkfifo reader.key
}

@test "the API gives what the command line gives, of a file and of an aggregator" {
    serve_scene fleet
    local source range=("--since=@$SCENE_START" "--until=@$((SCENE_START + 120))")
    local query="since=@$SCENE_START&until=@$((SCENE_START + 120))"
    for source in --input=fleet.db --key=reader.key; do
        start_web "$source"
        assert_equal "$(get "/api/report?$query&host=web1&host=db*&children&sort=dso%2Csym")" \
            "$(pfleet report "$source" "${range[@]}" --host 'web1,db*' --children -s dso,sym --json)"
        assert_equal "$(get "/api/stat?$query&event=ipc")" \
            "$(pfleet stat "$source" "${range[@]}" -e ipc --json)"
        assert_equal "$(get "/api/diff?$query&host=web1&base-host=db1")" \
            "$(pfleet diff "$source" "${range[@]}" --host web1 --base-host db1 --json)"
        assert_equal "$(get "/api/flame?$query&reverse&root=none&max-stacks=3")" \
            "$(pfleet flame "$source" "${range[@]}" --reverse --root none --max-stacks 3 --json)"
        assert_equal "$(get "/api/outliers?$query")" \
            "$(pfleet outliers "$source" "${range[@]}" --json)"
        assert_equal "$(get "/api/hosts?$query&label=service%3Ddb" | jq -c '[.hosts[].host]')" '["db1"]'
        assert_equal "$(get /api/source | jq -r '.flags | join("=")')" "$source"
    done
    assert_equal "$(get /api/source | jq -r .name)" "$AGGREGATOR_ADDRESS"
}

@test "the API follows the command line's rules for trees, limits and two-sided flame graphs" {
    serve_file fleet
    assert_equal "$(get '/api/report?callees=main&top=1&percent-limit=5')" \
        "$(pfleet report -i fleet.db --callees main --top 1 --percent-limit 5 --json)"
    assert_equal "$(get '/api/hosts?top=2')" "$(pfleet hosts -i fleet.db --top 2 --json)"
    assert_equal "$(get '/api/flame?host=web1&base-host=db1')" \
        "$(pfleet flame -i fleet.db --host web1 --base-host db1 --json)"
    assert_answer 400 "cannot take --sort" '/api/report?callers=main&sort=sym'
    assert_answer 400 "the step of the key time" '/api/stat?bucket=1m'
    assert_answer 400 "select here" '/api/hosts?comm=shop'
    assert_answer 400 "nothing to compare with" /api/diff
    assert_answer 400 "needs --focus" '/api/flame?focus-dso=shop'
    assert_answer 400 "cannot be compared by pid" '/api/outliers?sort=pid'
}

@test "the browser is given every sort key, and each key's selector is a parameter" {
    serve_file fleet
    get /api/source >source.json
    run -2 pfleet report -i fleet.db --sort no-such-key
    assert_contains "$output" "the keys are $(jq -r '[.keys[].name] | join(", ")' source.json)"
    local selector
    for selector in $(jq -r '.keys[].selector // empty' source.json); do
        [[ $selector == label ]] || assert_answer 200 '"samples"' "/api/report?$selector=*&top=1"
    done
}

@test "the server outlives a worker that dies, and a damaged database" {
    serve_scene fleet
    start_web --key reader.key
    mv reader.key whole.key
    mkfifo reader.key
    start died.log curl --silent --oauth2-bearer "$TOKEN" --write-out '%{http_code}' "$URL/metrics"
    wait_until has_queries 1
    kill -KILL "$(pgrep -P "$WEB_PID")"
    wait_until grep 502 died.log
    assert_contains "$(<died.log)" "killed by signal 9"
    mv whole.key reader.key
    assert_answer 200 web1 /api/hosts

    start_web -i fleet.db
    cp fleet.db whole.db
    truncate --size 5000 fleet.db
    assert_answer 502 fleet.db /api/report
    mv whole.db fleet.db
    assert_answer 200 web1 /api/hosts
}

@test "a timeline has cores for each bucket, and null where the unit is not time" {
    serve_file fleet
    get '/api/report?sort=time&bucket=1m' >timeline.json
    assert_equal "$(jq -c '.events[] | [.event, .cores, (.rows[] | .time, .cores)]' timeline.json)" \
        '["cpu-clock",2,"2027-01-15T08:00:00Z",2,"2027-01-15T08:01:00Z",2]
["page-faults",null,"2027-01-15T08:00:00Z",null,"2027-01-15T08:01:00Z",null]'
    assert_equal "$(jq .bucket_ns timeline.json)" 60000000000
    assert_equal "$(get '/api/report?sort=time' | jq .bucket_ns)" 1000000000
    jq -e '[.events[] | ., .rows[] | has("cores")] | all' timeline.json
}

@test "misuse is 400, no data 404, and a source that fails 502" {
    serve_scene fleet
    start_web --key reader.key
    assert_answer 400 "did you mean 'sym'?" '/api/report?sort=smy'
    assert_answer 400 "did you mean 'host'?" '/api/report?hots=web1'
    assert_answer 400 "needs a value" '/api/report?host&top=1'
    assert_answer 400 "takes no value" '/api/report?children=no'
    assert_answer 400 "NUL" '/api/report?host=web1%00x'
    assert_answer 400 "more than 128" "/api/report?$(printf 'pid=%d&' {1..129})"
    assert_answer 404 "db1, web1, web2" '/api/report?host=app*'
    assert_contains "$(jq -r .hint body)" "pfleet hosts"
    assert_answer 404 "there is no /nothing.js" /nothing.js
    stop "$AGGREGATOR_PID"
    assert_answer 502 "cannot reach the aggregator" /api/hosts
    assert_answer 502 "cannot reach the aggregator" /metrics
}

@test "a request cannot name a file, write, or watch this machine" {
    serve_file fleet
    for flag in input=other.db key=k server=127.0.0.1:1 output=made base-input=other.db all-cpus \
        inp=other.db csv help; do
        assert_answer 400 "is not a parameter here" "/api/stat?$flag"
    done
    for verb in record delete export key web ../api/hosts; do
        assert_answer 404 "there is no" "/api/$verb" --path-as-is
    done
    assert_answer 404 "no host matches '--output=made'" '/api/stat?host=--output%3Dmade'
    assert_answer 200 '"source": "fleet.db"' '/api/stat?pid=100&event=page-faults'
    [[ ! -e made ]]
    for method in POST PUT DELETE; do
        assert_answer 405 "only reads" /api/hosts --request "$method"
    done
}

@test "pages come with their type and a strict policy" {
    serve_file fleet
    assert_equal "$(get /)" "$(<"$PFLEET_ROOT/http/static/index.html")"
    run -0 get / --head
    assert_contains "$output" "Content-Type: text/html; charset=utf-8"
    assert_contains "$output" "Content-Security-Policy: default-src 'self';"
    assert_contains "$output" "frame-ancestors 'none'"
    assert_contains "$output" "X-Content-Type-Options: nosniff"
    assert_contains "$(get /api/hosts --head)" "Content-Type: application/json"
}

@test "a foreign name or another site's page is refused" {
    serve_file fleet --allow-host prof.example.net
    for name in localhost:9000 '[::1]:7421' 127.0.0.1 PROF.example.net; do
        assert_answer 200 web1 /api/hosts --header "Host: $name"
    done
    for name in other.example 127.0.0.1.other.example localhost.other.example:7421; do
        assert_answer 403 "not a name of this server" /api/hosts --header "Host: $name"
    done
    assert_answer 403 "another site" /api/hosts --header 'Sec-Fetch-Site: cross-site'
    assert_answer 200 '<title>' / --header 'Sec-Fetch-Site: cross-site' --header 'Sec-Fetch-Dest: document'
}

@test "by default nothing is told without the token, which is new at each start" {
    serve_file fleet
    local path printed=$TOKEN
    [[ $printed =~ ^[0-9a-f]{32}$ ]]
    for path in /api/{report,stat,hosts,diff,outliers,flame,source} /metrics "/metrics?token=$printed"; do
        TOKEN='' assert_answer 401 "token is missing or wrong" "$path"
        TOKEN=${printed%?} assert_answer 401 "token is missing or wrong" "$path"
    done
    assert_answer 200 web1 /api/hosts
    TOKEN='' assert_answer 401 "<!doctype html>" /metrics --header 'Accept: text/html'
    start_web -i fleet.db
    TOKEN=$printed assert_answer 401 "token is missing or wrong" /api/hosts
}

@test "the token is in no cookie, and neither it nor a query is in a process's arguments" {
    serve_scene fleet
    start_web --key reader.key
    run -0 get "/?token=$TOKEN" --include
    [[ $output == *"200 OK"* && $output != *Set-Cookie* ]]
    local cookie=pfleet_token_${URL##*:}=$TOKEN
    TOKEN='' assert_answer 401 "token is missing" /api/hosts --cookie "$cookie"
    block_source
    start /dev/null curl --silent --oauth2-bearer "$TOKEN" "$URL/api/report?focus=secret_plan"
    wait_until pgrep -P "$WEB_PID" -f 'pfleet report'
    run -1 grep -a -e "$TOKEN" -e secret_plan "/proc/$WEB_PID/cmdline" "/proc/$(pgrep -P "$WEB_PID")/cmdline"
}

@test "a token from a file is never printed, and leaves Authorization free for a proxy" {
    echo "$FILE_TOKEN" >token
    serve_file fleet --token-file token
    run -1 grep "$FILE_TOKEN" web.log
    assert_answer 401 "token is missing or wrong" /api/hosts
    TOKEN=$FILE_TOKEN assert_answer 200 web1 /api/hosts
    assert_answer 200 web1 /api/hosts --user proxy:word --header "Pfleet-Token: $FILE_TOKEN"
}

@test "beyond loopback it needs the token too" {
    unshare --net true || skip "cannot make a network namespace"
    make_fleet fleet pfleet.db 1800000000
    start web.log unshare --net pfleet web --listen '*'
    wait_until grep "^http://$HOSTNAME:7421/?token=" web.log
    local inside=(nsenter --net --target "$STARTED_PID")
    "${inside[@]}" ip address add 192.0.2.1/32 dev lo
    "${inside[@]}" ip link set lo up
    run -22 "${inside[@]}" curl --fail http://192.0.2.1:7421/api/hosts
    "${inside[@]}" curl --fail --oauth2-bearer "$(sed -n 's/.*?token=//p' web.log)" \
        --header "Host: $HOSTNAME:7421" http://192.0.2.1:7421/api/hosts
}

@test "a wrong source, token or address is refused at the start" {
    assert_fails 1 "nothing to read" pfleet web --listen 127.0.0.1:0
    serve_file fleet
    echo short >token
    assert_fails 2 "does not hold a token" pfleet web -i fleet.db --token-file token
    assert_fails 1 "cannot read the token" pfleet web -i fleet.db --token-file missing
    assert_fails 1 "already in use" pfleet web -i fleet.db --listen "${URL#http://}"
}

@test "four queries run at once, and end with their clients or the server" {
    serve_scene fleet
    start_web --key reader.key
    block_source
    local clients=()
    for _ in {1..6}; do
        start /dev/null curl --silent --oauth2-bearer "$TOKEN" "$URL/api/hosts"
        clients+=("$STARTED_PID")
    done
    wait_until has_queries 4
    assert_answer 200 reader.key /api/source
    has_queries 4
    for client in "${clients[@]:1}"; do
        stop "$client" || true
    done
    wait_until has_queries 1
    local query
    query=$(pgrep -P "$WEB_PID")
    stop "$WEB_PID"
    has_ended "$query"
}

@test "metrics give each host's health and counters, and never 0 for unsupported" {
    serve_file fleet
    get "/metrics?$RANGE" >metrics
    while read -r line; do
        grep -Fx "$line" metrics
    done <<'END'
pfleet_hosts 3
pfleet_hosts_missing 0
pfleet_host_last_seen_timestamp_seconds{host="db1"} 1800000070
pfleet_host_lost_samples{host="db1"} 10
pfleet_host_dropped_batches{host="db1"} 0
pfleet_cores{host="web2",event="cpu-clock"} 0.5
pfleet_event_rate{host="web2",event="page-faults"} 250
pfleet_event_counted_ratio{host="web1",event="cache-misses",cpu_kind="Intel"} 0.5
pfleet_event_supported{host="web2",event="cache-misses",cpu_kind="Intel"} 0
pfleet_event_rate{host="db1",event="cache-misses",cpu_kind="AMD"} 300000
pfleet_event_info{event="cache-misses",cpu_kind="AMD",meaning="L2 cache misses on AMD CPUs"} 1
END
    run -1 grep -e 'rate{host="web2",event="cache-misses"' -e 'cores.*page-faults' metrics
    assert_answer 200 "pfleet_hosts 1" "/metrics?$RANGE&host=db1"
    assert_answer 400 "not a parameter" "/metrics?sort=sym"
}

@test "metrics tell of silent hosts, even when no host has recent data" {
    serve_scene silent
    start_web --key reader.key
    assert_answer 200 $'pfleet_hosts_missing 2\n' /metrics
    assert_answer 200 $'pfleet_host_missing{host="web1"} 0\npfleet_host_missing{host="web17"} 1' \
        "/metrics?since=1h&until=@$((SCENE_START + 120))"
}

@test "metrics escape a host's name" {
    pfleet record --name $'a"b\\c\nd' -- true
    start_web
    assert_answer 200 'pfleet_host_missing{host="a\"b\\c\nd"} 0' /metrics
}
