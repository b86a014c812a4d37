# shellcheck shell=bash
# Compares what chaos_agent spooled with what a database holds, by host and function.

# spooled_totals LEDGER...
spooled_totals() {
    awk '{ samples[$1 " " $2] += $3; weight[$1 " " $2] += $4 }
         END { for (row in samples) printf "%s %.0f %.0f\n", row, samples[row], weight[row] }' "$@" |
        sort
}

# stored_totals DATABASE
stored_totals() {
    pfleet report -i "$1" --json --sort host,sym |
        jq -r '.events[0].rows[] | "\(.host) \(.sym) \(.samples) \(.period)"' | sort
}

# assert_ledgers DATABASE LEDGER...
assert_ledgers() {
    [[ -s $2 ]] &&
        diff -u --label spooled --label stored <(spooled_totals "${@:2}") <(stored_totals "$1") >&2
}
