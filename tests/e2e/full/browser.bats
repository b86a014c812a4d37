#!/usr/bin/env bats
# Flame graphs and the web UI in headless Chromium. The scenarios are in tests/browser.

load ../helpers

START=1700000040

setup_file() {
    "$PFLEET_ROOT/tests/browser/install.sh"
}

# on_page SCENARIO SCENE [FLAG...]
on_page() {
    make_fleet "$2" pfleet.db "$START"
    pfleet flame "${@:3}"
    node "$PFLEET_ROOT/tests/browser/flame.js" "$1" "file://$(echo "$PWD"/flame.*)"
}

@test "flame: a click zooms, and the URL keeps it" {
    on_page zoom fleet
}

@test "flame: a search gives the matched share, and goes from match to match" {
    on_page search fleet
}

@test "flame: the reversed graph merges by function, and turns back" {
    on_page reversed fleet --reverse
}

@test "flame: the keyboard moves and zooms" {
    on_page keyboard fleet
}

@test "flame: kinds of code have their colours, which follow the theme" {
    on_page colours fleet
}

@test "flame: a differential graph is absolute, and finds what is gone" {
    on_page differential deploy --at @$((START + 60)) --window 1m
}

@test "flame: the end of a stack 8,000 deep can be reached" {
    on_page deep large
}

@test "flame: a script tag stays text in the page" {
    on_page markup markup
}

@test "flame: a script tag stays text in the picture" {
    on_page picture markup -o flame.svg
}
