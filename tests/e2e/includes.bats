#!/usr/bin/env bats
# The check of includes, which tests/lint.sh runs on the real tree.

load helpers

@test "an include that breaks a rule is named, and no other" {
    mkdir base proto agent aggregator cli
    while read -r verdict file header; do
        mkdir -p "$(dirname "$file")"
        echo "#include $header" >>"$file"
        [[ $verdict == may ]] ||
            echo "$file:$(wc -l <"$file"): may not include $header; see docs/design.md" >>expected
    done <<'END'
not base/a.c "model/message.h"
not proto/a.c "agent/uplink/spool.h"
may agent/a.c "proto/pfleet.pb-c.h"
not agent/a.c "query/admin_request.h"
not agent/a.c <query/admin_request.h>
not agent/a.c "../cli/views/view.h"
not agent/a.c <zmq.h>
not aggregator/a.c "agent/uplink/spool.h"
not aggregator/a.c "cli/views/view.h"
not aggregator/query/a.c "store/sqlite/sql.h"
not aggregator/store/a.c <sqlite3.h>
may aggregator/store/clickhouse/a.c <curl/curl.h>
not aggregator/store/clickhouse/a.c "store/sqlite/sql.h"
not aggregator/store/sqlite/a.c "store/clickhouse/client/http.h"
not aggregator/store/sqlite/a.c <curl/curl.h>
may cli/a.c "store/store.h"
not cli/a.c "store/maintenance.h"
not cli/a.c "collect/batch/sample_window.h"
END
    run -1 "$PFLEET_ROOT/tests/includes.sh" .
    assert_equal "$(sort <<<"$output")" "$(sort expected)"
}
