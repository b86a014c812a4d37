pfleet-stat(1)

# NAME

pfleet-stat - count events here and now, or show stored counters

# SYNOPSIS

*pfleet stat* [_OPTION_...] [--] _COMMAND_...++
*pfleet stat* [_OPTION_...] *-a* | *--pid* _LIST_ | *--cgroup* _PATH_ | *--unit* _NAME_++
*pfleet stat* [_OPTION_...]

# COUNTING HERE AND NOW

Given a target, as in *pfleet-record*(1), it counts until the target ends, and
prints to standard error in the layout of *perf stat*. The exit status is the
command's. *-e* takes the syntax of *pfleet-list*(1); the default is a clock,
context-switches, cpu-migrations, page-faults, cycles, instructions, branches
and branch-misses.

The figure after # is derived from the count: CPUs utilized, a rate for each
second of the clock, instructions per cycle or a miss rate. A percentage in
parentheses is the share of the time for which the event was counted.

*-a*, *--all-cpus*
	The whole host.

*-d*, *--detailed*
	Add L1 data and last-level cache events. Twice, also the instruction cache and
	the TLBs; three times, also prefetches.

*--filter* _EXPR_
	Count the tracepoints of the preceding *-e* only when they match.

*-r*, *--repeat* _N_
	Run the command _N_ times. Shows means, and after +- their standard errors.

*-I*, *--interval-print* _MS_
	Show what was counted every _MS_ milliseconds.

*-A*, *--no-aggr*
	Show each CPU apart.

*-x*, *--field-separator* _SEP_
	Print only fields: the time under *-I*, the CPU under *-A*, the value, its
	unit, the event, the error under *-r*, the nanoseconds running, the percent
	counted, the derived figure and its unit. *--csv* is the same as *-x*,.

*-o*, *--output* _FILE_
	Write there, and not to standard error.

*--for* _DURATION_
	Stop after this long.

# STORED COUNTERS

Without a target, *stat* reads stored data, and prints a table of counts for each
event, highest first. It also does so with *--input*, *--key* or *--host*; then
*--pid*, *--cgroup* and *--unit* are selectors, and not targets.

With the key host, Per second divides by the time that the row's host counted.
Otherwise, and in the total, it divides by the time in which any selected host
counted. Share is of all rows,
also those past *--top*. Counted is the share of the time for which the counter
had the hardware; under 100%, the value has been scaled up. A host that lacks
the event reads <not supported>, and a counter that never ran <not counted>.
Neither is a failure, and neither is ever shown as 0.

Some events depend on the CPU: cache-misses are last-level misses on Intel, L2
misses on AMD and L1 refills on arm64. Such an event, and its ratios, get a table
for each kind of CPU, under a line that says what it counts. In JSON each is an
entry of *events*, with *cpu_kind* and *meaning*. *--cpu-model* selects one kind.

*-e* also takes the ratios *ipc*, *cache-miss-rate*, *cache-mpki* (misses per
thousand instructions) and *branch-miss-rate*.

*pfleet*(1) has the source, selector and output flags, and the keys.

*-s*, *--sort* _KEYS_
	Group by these keys: host (the default), label._K_, cpu_model, kernel or time.
	Counters belong to a whole host, so a finer key such as comm, dso or sym is
	answered from the event's samples. Such an estimate is marked with ~.

*--bucket* _DURATION_
	The step of the key time. The default depends on the range.

*-v*, *--verbose*
	Show the raw value, the time enabled and the time running, with a legend.

# JSON

```
{"events": [{"event": "page-faults", "unit": "count", "total": 16510,
             "estimated": false, "unsupported_hosts": [],
             "rows": [{"host": "web1", "status": "ok", "value": 16510,
                       "raw": 16510, "enabled_ns": 10000000000,
                       "running_ns": 10000000000,
                       "per_second": 1651.0, "percent": 100.0}]}]}
```

*status* is "ok", "not supported" or "not counted"; unless it is "ok", *value*
is null. For a ratio, *value* and *total* are the ratio: a miss rate of 3% is
0.03. Ratios and estimates have null for *raw* and the two times.

Counts made here and now have no *per_second* or *percent*. Their rows add *cpu*,
*standard_error*, *metric* and *metric_unit*, and the answer adds *runs*,
*elapsed_seconds*, *user_seconds* and *system_seconds*. Under *-I* there is one
answer for each interval.

# EXAMPLES

A command five times, and the host each second:

```
pfleet stat -r 5 -d -- make
pfleet stat -a -I 1000 -e cs,faults
```

Which hosts miss the cache most, and then in which functions:

```
pfleet stat --event cache-misses --top 10
pfleet stat --event cache-misses --host db3 --sort sym
```

# SEE ALSO

*pfleet*(1), *pfleet-report*(1), *perf-stat*(1)
