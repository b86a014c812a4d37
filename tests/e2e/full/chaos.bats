#!/usr/bin/env bats
# The long form of tests/chaos, with a new seed each time. A failure names it.

load ../helpers

@test "20 agents lose and double nothing through 800 faults" {
    unshare --net --mount --pid --fork true || skip "needs root, and namespaces"
    "$PFLEET_ROOT/tests/chaos/run.sh" "${CHAOS_SEED:-$RANDOM}" 800
}
