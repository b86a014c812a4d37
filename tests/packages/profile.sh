#!/usr/bin/env bash
# Runs in the root, beside a running agent. Starts programs as another user, in places that the
# agent's unit hides from it, and prints a report once that names them and the kernel.
set -euo pipefail
export PFLEET_KEY=/root/me.key

is_named() {
    pfleet report --csv --sort comm,dso,sym >/tmp/report 2>&1 &&
        grep -q 'in-home,in-home,sixty' /tmp/report &&
        grep -q 'deleted,deleted,sixty' /tmp/report &&
        grep -q 'brief,brief,sixty' /tmp/report &&
        grep -qE 'dd,\[kernel.kallsyms\],(read_zero|vfs_read|ksys_read|do_syscall_64)' /tmp/report
}

install -d -m 700 -o nobody /home/someone /tmp/someone
install -m 700 -o nobody /opt/split /home/someone/in-home
install -m 700 -o nobody /opt/split /tmp/someone/deleted
install -m 700 -o nobody /opt/split /tmp/someone/brief
run=(systemd-run --quiet --collect --service-type=exec --uid=nobody --slice=load)
"${run[@]}" /home/someone/in-home 600000
"${run[@]}" /tmp/someone/deleted 600000
"${run[@]}" sh -c 'while /tmp/someone/brief 10; do :; done'
"${run[@]}" dd if=/dev/zero of=/dev/null
rm /tmp/someone/deleted
trap 'systemctl stop load.slice; cat /tmp/report' EXIT

until is_named; do
    ((SECONDS < 120))
    sleep 1
done
