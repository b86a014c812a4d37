#!/usr/bin/env bats
# The check of the code's structure, which tests/lint.sh runs on the real tree.

load helpers

# write FILE LINE
write() {
    mkdir -p "$(dirname "$1")"
    echo "$2" >>"$1"
}

@test "an include that breaks a rule is named, and no other" {
    while read -r verdict file header; do
        write "$file" "#include $header"
        [[ $verdict == may ]] || echo "$file:$(wc -l <"$file"): may not include $header" >>expected
    done <<'END'
not base/a.c "model/message.h"
may model/a.c "proto/pfleet.pb-c.h"
not model/a.c "store/store.h"
may agent/a.c "collect/collector.h"
not agent/a.c "aggregator/server.h"
not agent/a.c <aggregator/server.h>
not agent/a.c "../cli/view.h"
not agent/a.c "agent/../cli/view.h"
not agent/a.c "a.h"
not agent/a.c <zmq.h>
not http/a.c "cli/views/view.h"
not cli/a.c "aggregator/server.h"
not query/a.c "store/sqlite/sql.h"
not query/a.c <jansson.h>
not store/a.c <sqlite3.h>
may store/clickhouse/client/a.c <curl/curl.h>
not store/clickhouse/a.c "store/sqlite/sql.h"
not store/sqlite/a.c <curl/curl.h>
may aggregator/a.c "store/clickhouse/clickhouse.h"
not aggregator/a.c "store/clickhouse/handle.h"
not aggregator/a.c "store/clickhouse/client/http.h"
END
    run -1 "$PFLEET_ROOT/tests/includes.sh" .
    assert_equal "$(grep -v ^hint: <<<"$output" | sort)" "$(sort expected)"
}

@test "a cycle of folders, a crowded folder and a repeated type name are each refused" {
    write cli/a.c '#include "cli/text/a.h"'
    write cli/text/a.h '} Row;'
    run -0 "$PFLEET_ROOT/tests/includes.sh" .

    write cli/text/b.c '#include "cli/a.h"'
    write base/a.c 'struct Row {'
    mkdir store
    touch store/{1..41}.c
    run -1 "$PFLEET_ROOT/tests/includes.sh" .
    assert_contains "$output" "these folders include each other:"
    assert_contains "$output" "store has 41 files"
    assert_contains "$output" "cli/text/a.h: the type Row is also defined in base/a.c"
}
