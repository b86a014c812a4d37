# shellcheck shell=bash
# What the tests of `pfleet web` share.

export no_proxy='*'

# start_web FLAG...: serves on a free loopback port, and sets WEB_PID, URL (without its slash)
# and TOKEN, which is empty unless the server prints one.
# shellcheck disable=SC2034 # the tests use these
start_web() {
    : >web.log
    start web.log pfleet web --listen 127.0.0.1:0 "$@"
    WEB_PID=$STARTED_PID
    wait_until grep '^http://' web.log
    URL=$(sed -n 's|^\(http://[^/]*\)/.*|\1|p' web.log)
    TOKEN=$(sed -n 's|^http://.*/?token=||p' web.log)
}

# get PATH [CURL FLAG...]: sends $TOKEN, unless that is empty.
get() {
    curl --silent --show-error --globoff --max-time 60 --header @<(echo "${TOKEN:+Authorization: Bearer $TOKEN}") \
        "${@:2}" "$URL$1"
}

# assert_answer STATUS TEXT PATH [CURL FLAG...]: the body holds TEXT.
assert_answer() {
    echo "${*:3}" # shown if the test fails
    assert_equal "$(get "${@:3}" --output body --write-out '%{http_code}')" "$1"
    assert_contains "$(<body)" "$2"
}
