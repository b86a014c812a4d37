#!/usr/bin/env bats
# A recording that is read while it is being made.
# shellcheck disable=SC2154

load ../helpers
load ../collecting

# SQLite's connections wait 30 s for a lock, so the reader must hold its own for longer.
@test "a recording outlasts a slow reader, and loses nothing" {
    build split split.c
    start_recording -a -e cpu-clock:u -F 49 --interval 500ms
    wait_until pfleet hosts
    start reader.log sqlite3 pfleet.db '.timeout 5000' BEGIN 'SELECT count(*) FROM windows' \
        '.system touch reading; sleep 40'
    wait_until test -e reading
    ./split 400
    wait "$STARTED_PID"
    stop_recording
    assert_equal "$(total lost)" 0
    assert_that "$(percent sym sixty --comm split) > 0"
}
