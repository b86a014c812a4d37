#!/usr/bin/env bats
# A database of format 1 is read as it is, and becomes format 2 with its first write.

load helpers

setup() {
    enter_sandbox
    unxz <"$PFLEET_ROOT/tests/frozen/1/recording.db.xz" >old.db
}

format_of() {
    sqlite3 "$1" 'PRAGMA user_version'
}

assert_old_samples() {
    assert_equal "$(pfleet report -i "$1" -e cpu-clock --json | jq '.events[0].samples')" 15000
}

@test "reading leaves format 1 alone, and a write gives it the tables of a new file" {
    cp old.db before.db
    assert_old_samples old.db
    cmp old.db before.db

    echo 'main;new 7' | pfleet import -o old.db --time 2024-06-01 -
    echo 'main;new 7' | pfleet import -o new.db -
    assert_equal "$(format_of old.db)" 2
    sqlite3 old.db .schema >old.sql
    sqlite3 new.db .schema >new.sql
    cmp old.sql new.sql
    assert_old_samples old.db
}

@test "an upgrade that finds no room leaves format 1 whole" {
    echo 'main;new 7' >new.folded
    run ! prlimit --fsize="$(stat -c %s old.db)" pfleet import -o old.db new.folded
    assert_old_samples old.db
    assert_equal "$(format_of old.db)" 1

    pfleet import -o old.db --time 2024-06-01 new.folded
    assert_equal "$(format_of old.db)" 2
}

@test "a kill at any write of the upgrade leaves one format or the other, whole" {
    export ASAN_OPTIONS=detect_leaks=0 # LeakSanitizer cannot run under strace
    local write=0

    echo 'main;new 7' >new.folded
    until cp old.db try.db && strace -f -o /dev/null -e trace=pwrite64 \
        -e inject=pwrite64:signal=KILL:when=$((write += 5)) \
        pfleet import -o try.db --time 2024-06-01 new.folded; do
        assert_old_samples try.db
        pfleet import -o try.db --time 2024-06-01 new.folded
        assert_equal "$(sqlite3 try.db 'PRAGMA integrity_check' 'PRAGMA user_version')" $'ok\n2'
        ((write < 500))
    done
    ((write > 20))
}
