#!/usr/bin/env bash
# Checks who includes what, against the rules in docs/design.md.
#
#   tests/includes.sh [ROOT]
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

# Each rule is three regular expressions: these files, may not include these headers, unless the
# line "FILE HEADER" matches this.
rules='
.            "                 "(base|proto|agent|aggregator|cli)/[a-z0-9_/-]+(\.pb-c)?\.(h|inc)"
.            <(base|proto|agent|aggregator|cli)/
base/        "                 "base/
proto/       "                 "(base|proto)/
agent/       "(aggregator|cli)/
aggregator/  "(agent|cli)/

cli/  "agent/collector/  /(collector|options)\.h
cli/  "aggregator/       "aggregator/(order|query/(query|question)|store/(store|slice|replay|time_ranges))\.h

aggregator/store/  "aggregator/                   "aggregator/store/
.                  "aggregator/store/sqlite/      ^aggregator/store/(sqlite/|[a-z_]+\.c)
.                  "aggregator/store/clickhouse/  ^aggregator/store/clickhouse/|/clickhouse\.h"

.  <argp                        ^base/options\.h
.  <zmq                         ^proto/
.  <sqlite3                     ^aggregator/store/sqlite/
.  <curl/                       ^aggregator/store/clickhouse/
.  <(elfutils/|gelf|libelf)     ^agent/symbols/helper/
.  <(libiberty/|lzma)           ^agent/symbols/helper/
.  <(event-parse|traceevent/)   ^agent/perf/
.  <perfmon/                    ^agent/perf/
.  <jansson                     ^cli/(render|web)/
.  <n?curses                    ^cli/top/
.  <microhttpd                  ^cli/web/
'

grep -rnE --include='*.[ch]' '^ *# *include' base proto agent aggregator cli |
    sed -E 's/^([^:]*):([0-9]+): *# *include *([^ ]*).*/\1 \3 \2/' |
    RULES=$rules awk '
        BEGIN { count = split(ENVIRON["RULES"], rules, "\n") }
        {
            for (i = 1; i <= count; i++) {
                n = split(rules[i], rule, " ")
                if (n > 0 && $1 ~ "^" rule[1] && $2 ~ "^" rule[2] && (n < 3 || $1 " " $2 !~ rule[3])) {
                    printf "%s:%d: may not include %s; see docs/design.md\n", $1, $3, $2
                    failed = 1
                    next
                }
            }
        }
        END { exit failed }' >&2
