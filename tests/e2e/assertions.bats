#!/usr/bin/env bats
# The tests' own assertions must fail when there is nothing to judge.

load helpers
load collecting

setup() {
    enter_sandbox
}

@test "no assertion passes on a command that failed, or on null" {
    run -1 assert_equal "$(false)" "$(false)"
    run -1 assert_equal null null
    run -1 assert_contains text "$(false)"
    run -1 assert_prints_nothing false
    run -1 assert_that "null < 5"
    run -1 assert_near null 0 1
    run -1 assert_near "" 0 1
    run -1 jq -e . /dev/null
    run -1 assert_lacks error missing.log
    assert_that "2.5e-3 < sqrt(4) && 1E3 > 1"
}
