#!/usr/bin/env bats
# Who may read the files that pfleet makes.

load helpers
load collecting

assert_private() {
    assert_equal "$(stat -c %a "$@" | sort -u)" 600
}

@test "recordings, imports and backups are private, whatever the umask" {
    umask 0
    record -- true
    record -- true
    echo 'main 1' | pfleet import -o imported.db -
    : >empty.db
    echo 'main 1' | pfleet import -o empty.db -
    pfleet backup -i imported.db backup.db
    assert_private pfleet.db pfleet.db.old imported.db empty.db backup.db
}

@test "all that an aggregator and an agent keep is private, also in an open directory" {
    umask 0
    mkdir state web1.spool
    start_fleet
    start_agent web1 -e cpu-clock:u --pid $$
    wait_until pfleet hosts --host web1
    assert_private state/fleet.db{,-wal,-shm}
    stop "$AGGREGATOR_PID"
    stop "$AGENT_PID"
    compgen -G 'web1.spool/*.batch'
    assert_prints_nothing find state web1.spool -mindepth 1 -perm /077
}

@test "a database that all may read becomes private, and one for a group stays so" {
    mkdir state
    make_fleet fleet state/fleet.db "$EPOCHSECONDS"
    start_aggregator
    stop "$AGGREGATOR_PID" KILL || true
    chmod 644 state/fleet.db{,-wal,-shm}
    start_aggregator
    assert_private state/fleet.db{,-wal,-shm}

    stop "$AGGREGATOR_PID"
    chmod 640 state/fleet.db
    start_aggregator
    assert_equal "$(stat -c %a state/fleet.db)" 640
}

@test "exports and pictures follow the umask" {
    umask 027
    echo 'main 1' | pfleet import -
    pfleet export -o stacks.folded
    pfleet flame -o flame.svg
    assert_equal "$(stat -c %a stacks.folded flame.svg | xargs)" '640 640'
}
