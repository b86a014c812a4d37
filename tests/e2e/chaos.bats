#!/usr/bin/env bats
# The short form of tests/chaos.

load helpers

@test "20 agents lose and double nothing through 100 faults" {
    unshare --net --mount --pid --fork true || skip "needs root, and namespaces"
    "$PFLEET_ROOT/tests/chaos/run.sh" "${CHAOS_SEED:-1}" 100
}
