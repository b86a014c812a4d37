#!/usr/bin/env bash
# A fleet of three on loopback: builds pfleet, profiles real programs through agents and an
# aggregator, asks the headline questions, and stops everything again.
#
#   deploy/demo.sh [DIRECTORY]    where to leave the database (default: demo)
#
# With PFLEET_BUILD set, uses that build as it is.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
out=${1:-demo}
seconds=8

[[ -n ${PFLEET_BUILD:-} ]] || "$root/deploy/setup.sh" perl sqlite3
bin=$(realpath "${PFLEET_BUILD:-$root/build}")/bin
PATH=$bin:$PATH

# A web server's work: parse requests, fill in a template, compress the pages.
read -r -d '' web <<'PERL' || true
open my $gzip, '|-', 'gzip >/dev/null' or die;
for (my $until = time + shift; time < $until;) {
    my %query = map { split /=/ } split /&/, join '&', map { "item$_=" . int rand 1e6 } 1 .. 40;
    my $page = join '', map { "<li class=\"$_\">{{$_}}</li>\n" } sort keys %query;
    $page =~ s/\{\{(\w+)\}\}/sprintf '%.2f', $query{$1} \/ 100/ge;
    print $gzip $page;
}
PERL

# A database's: load, index, aggregate.
sql="CREATE TABLE orders AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2e5)
       SELECT i, random() % 1000 AS customer, hex(randomblob(16)) AS note FROM n;
     CREATE INDEX by_note ON orders (note);
     SELECT customer, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 1"

stop_all() {
    local pid

    for pid in $(jobs -p); do
        kill "$pid" 2>/dev/null || true
    done
    wait
}

die() {
    echo "demo: $1" >&2
    tail -n 5 "$out"/*.log >&2
    exit 1
}

# Replaces only what an earlier demo left.
make_directory() {
    if [[ -e $out/.pfleet-demo ]]; then
        rm -r "$out"
    elif [[ -n $(ls -A "$out" 2>/dev/null) ]]; then
        echo "demo: $out is not empty; name another directory: $0 DIRECTORY" >&2
        exit 1
    fi
    mkdir -p "$out"/{web1,web2,db1}
    touch "$out/.pfleet-demo"
}

start_aggregator() {
    pfleet-aggregator --state "$out" --listen 127.0.0.1:0 2>"$out/aggregator.log" &
    for _ in {1..100}; do
        [[ ! -s $out/address ]] || break
        sleep 0.1
    done
    pfleet key add hosts --role agent --state "$out" -o "$out/agent.key" 2>"$out/key.log" &&
        pfleet key add me --role reader --state "$out" -o "$out/reader.key" 2>>"$out/key.log"
}

# start_agent NAME SERVICE COMMAND...: the agent ends with its command, once all is sent.
start_agent() {
    "${as_root[@]}" "$bin/pfleet-agent" --key "$out/agent.key" --state "$out/$1" --name "$1" \
        --label "service=$2" -F 999 --interval 2s -- "${@:3}" >/dev/null 2>"$out/$1.log" &
    agents+=("$!")
}

show() {
    printf '\n$ pfleet %s\n' "$(printf '%s ' "$@" | sed "s/web\*/'&'/; s/ $//")"
    PAGER='' PFLEET_KEY=$out/reader.key pfleet "$@"
}

as_root=()
agents=()
if ((EUID != 0 && $(</proc/sys/kernel/perf_event_paranoid) > 2)); then
    echo "demo: this kernel lets only root profile, so the agents run under sudo" >&2
    sudo -v
    as_root=(sudo)
fi
trap stop_all EXIT
make_directory
start_aggregator || die "the aggregator did not start"

echo "demo: web1 and web2 run perl and gzip, db1 runs sqlite3, for $seconds seconds" >&2
start_agent web1 shop perl -e "$web" "$seconds"
start_agent web2 shop perl -e "$web" "$seconds"
# shellcheck disable=SC2016 # for the inner shell
start_agent db1 orders bash -c 'while ((SECONDS < $1)); do sqlite3 :memory: "$0"; done' "$sql" "$seconds"
for agent in "${agents[@]}"; do
    wait "$agent" || die "an agent failed"
done

show report --host 'web*' --sort dso,sym --top 12
show stat --event cache-misses --top 10
if [[ $(pfleet stat --key "$out/reader.key" -e cache-misses --csv 2>&1) == *"not supported"* ]]; then
    show stat --event page-faults --top 10
fi
show export -o "$out/fleet.folded"

cat <<TEXT

The merged stacks are in $out/fleet.folded, for flamegraph.pl or speedscope. Explore further:
  $(realpath --relative-base=. "$bin")/pfleet web -i $out/fleet.db    # paste the address that it prints, with its token, into a browser
  $(realpath --relative-base=. "$bin")/pfleet report -i $out/fleet.db --host db1 --children --top 20
TEXT
