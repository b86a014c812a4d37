#!/usr/bin/env bash
# Keeps every CPU busy with stock Debian programs until it is stopped. Writes to the current
# directory.
set -euo pipefail

cat >work.py <<'PYTHON'
import json, re
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
for _ in range(40):
    text = json.dumps([{"id": i, "name": f"item{i}"} for i in range(20000)])
    sorted(json.loads(text), key=lambda item: item["name"])
    re.findall(r"item\d+5", text)
    fib(24)
PYTHON
cat >work.cc <<'CXX'
#include <bits/stdc++.h>
int main(int, char **argv) {
    std::map<std::string, std::vector<int>> index;
    index[argv[0]].push_back(std::regex_match(argv[0], std::regex("a+b*")));
    std::cout << index.size();
}
CXX
sql="CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1e6)
       SELECT i, random() % 1000 AS k, hex(randomblob(16)) AS v FROM n;
     CREATE INDEX by_v ON t (v);
     SELECT k, count(*) FROM t GROUP BY 1 ORDER BY 2 LIMIT 1"

repeat() {
    while :; do
        "$@" >/dev/null
    done
}

trap 'trap - TERM; kill 0' TERM
for ((copy = 0; copy < ($(nproc) + 3) / 4; copy++)); do
    repeat /usr/bin/python3 work.py &
    repeat /usr/bin/xz -c /usr/bin/python3 -f &
    repeat /usr/bin/sqlite3 :memory: "$sql" &
    repeat /usr/bin/g++ -O2 -S -o - work.cc &
done
wait
