#!/usr/bin/env bats
# pfleet delete, on a file and on an aggregator.
# shellcheck disable=SC2154 # bats' run sets stderr

load helpers

# samples_by_host FLAG...
samples_by_host() {
    pfleet report -e cpu-clock --sort host --json "$@" |
        jq -r '[.events[0].rows[] | "\(.host)=\(.samples)"] | sort | join(" ")'
}

@test "a preview changes nothing, and gives the command that does" {
    serve_scene fleet
    add_key operator operator
    for source in --input=fleet.db --key=operator.key; do
        run -0 --separate-stderr pfleet delete "$source" --host 'web*'
        assert_contains "$output" "Would delete from"
        assert_contains "$output" "Hosts:   2 (web1, web2)"
        assert_contains "$output" "Batches: 4"
        assert_contains "$output" "Samples: 11,080"
        assert_equal "$(samples_by_host "$source")" "db1=20000 web1=10000 web2=1000"

        preview=$output
        run -0 --separate-stderr bash -c "${stderr##*hint: to go ahead: }"
        assert_equal "$output" "${preview/Would delete/Deleted}"
        assert_equal "$(samples_by_host "$source")" "db1=20000"
        assert_fails 1 "no host that matches 'web*'" pfleet delete "$source" --host 'web*' --yes
    done
    assert_equal "$(grep -c "the key 'operator' deleted 11,080 samples, .* of web1, web2" state.log)" 1
}

@test "a range limits a deletion, and the command to confirm fixes its times" {
    make_fleet fleet "my fleet.db" 1800000000
    run -0 --separate-stderr pfleet delete -i "my fleet.db" --host db1,web2 --since @1800000030
    assert_contains "$stderr" \
        "pfleet delete -i 'my fleet.db' --host db1 --host web2 --since 2027-01-15T08:00:30Z --yes"
    bash -c "${stderr##*hint: to go ahead: }"
    assert_equal "$(samples_by_host -i "my fleet.db")" "db1=10000 web1=10000 web2=500"
    assert_fails 1 "in that range" pfleet delete -i "my fleet.db" --host '*' --until @1800000000
}

@test "only an operator deletes, and only the hosts of its key" {
    serve_scene fleet
    add_key narrow operator --hosts 'db*'
    assert_fails 1 "may not delete data" pfleet delete --key reader.key --host '*' --yes
    assert_fails 1 "no host that matches" pfleet delete --key narrow.key --host 'web*' --yes
    pfleet delete --key narrow.key --host '*' --yes
    assert_equal "$(samples_by_host --key reader.key)" "web1=10000 web2=1000"
}

@test "a preview needs no write access" {
    mkdir kept
    make_fleet fleet kept/fleet.db 1800000000
    chmod -R a-w kept
    local powerless=()
    ((EUID != 0)) || powerless=(setpriv --bounding-set=-dac_override)
    run "${powerless[@]}" pfleet delete -i kept/fleet.db --host web1 --yes
    local refused=$status
    run "${powerless[@]}" pfleet delete -i kept/fleet.db --host web1
    chmod -R u+w kept
    assert_equal "$refused $status $(ls kept)" "1 0 fleet.db"
}

@test "a deletion that is not spelled out is refused" {
    make_fleet fleet pfleet.db 1800000000
    assert_fails 2 "--host GLOB is missing" pfleet delete --yes --since 1h
    assert_fails 2 "is not before" pfleet delete --yes --host '*' --since 1h --until 2h
    for selector in --comm=shop --label=zone=eu-1 -ecpu-clock --json; do
        assert_fails 2 "--since and --until alone" pfleet delete --yes --host '*' "$selector"
    done
    for flag in -y --force --dry-run; do
        assert_fails 2 "--yes" pfleet delete --host '*' "$flag"
    done
    touch web1 web2
    assert_fails 2 "quote it" pfleet delete --yes --host web*
    assert_fails 1 "cannot open nowhere.db" pfleet delete --yes --host '*' -i nowhere.db
    assert_equal "$(samples_by_host)" "db1=20000 web1=10000 web2=1000"
}
