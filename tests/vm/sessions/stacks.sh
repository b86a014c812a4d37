#!/bin/sh
# Unwinding on arm64, and what this PMU lacks. The CPU has pointer authentication.
#
# qemu: -cpu max,pmu=on,pauth-impdef=on,sve=off -icount shift=2,sleep=off

# shellcheck source=tests/vm/session.sh
. "$(dirname "$0")/../session.sh"

for shape in signal vdso stub noreturn; do
    sample $shape -e cycles:u -- stacks $shape
done
sample alloca -e cycles:u -- stacks alloca 1000
sample deep -e cycles:u -- stacks deep 1000
sample signed -e cycles:u -- stacks-signed signal
sample kernel-walked -e cycles:u --call-graph fp -- loop-fp 100
sample system-calls -e cycles -- dd if=/dev/zero of=/dev/null bs=1 count=100000

count lacking -d -- loop 10
sample lacking-samples -e cycles:u,cache-references:u,cache-misses:u -F 1000 -- loop 50
keep lacking.txt pfleet stat -d -v -- loop 10
keep crowd.txt pfleet stat -e '{cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles}' -- loop 50
keep list.txt pfleet list
keep doctor.txt pfleet doctor
keep precise.txt pfleet record -e cycles:ppp -- loop 10
keep vendor.txt pfleet stat -e cpu_cycles,inst_retired,l1d_cache_refill,r03,r81d0 -- loop 10
