pfleet-trace(1)

# NAME

pfleet-trace - show system calls, their errors and their times

# SYNOPSIS

*pfleet trace* [_OPTION_...] [[--] _COMMAND_...]

# DESCRIPTION

Prints, for each system call, how often it was made and how often it failed, its
total time and its percentiles. The largest total comes first. Time is that from
entry to return, waiting included.

With a command it records that and its children first, keeps no file, and exits
with the command's status. That needs root, or CAP_PERFMON and a readable
tracefs. Otherwise it reads what was recorded with *--hist syscall-latency*, and
*--pid* and *--unit* select from that; to watch a running process, record it first.

A call counts when it returns, so exit never does, nor one that began before the
recording. One that a signal cut short fails with "interrupted". Names are those
of the kernel headers that the host's pfleet was built with; a newer call reads
syscall\__N_. A 32-bit program's calls are named on x86-64, and read
syscall32\__N_ on arm64.

# OPTIONS

*pfleet*(1) has the source, selector and output flags, and the keys.

*-s*, *--sort* _KEYS_
	Group by *syscall*, which is the default, and by other keys: *comm* gives a row
	for each command, and *comm,syscall* one for each of its calls.

*-e*, *--event* _LIST_
	Show only these system calls: names or globs. All are still recorded.

*--bucket* _DURATION_
	The step of the key *time*.

*-a*, *--all-cpus*
	While the command runs, record the whole host.

# JSON

```
{"unit": "ns", "count": 1200, "lost": 0,
 "rows": [{"syscall": "openat", "count": 300, "sum": 912003, "mean": 3040.0,
           "p50": 2624, "p90": 3904, "p99": 9984, "max": 31007,
           "errors": 100, "errors_by_name": {"ENOENT": 100}}]}
```

Times are in nanoseconds. The outer members are those of *pfleet-report*(1), and
a row has a member for each key.

# EXAMPLES

```
pfleet trace -- git status
pfleet trace -e 'open*,*stat*' --sort comm,syscall -- make
pfleet record --hist syscall-latency --unit nginx --for 10s && pfleet trace
pfleet trace --host 'web*' --sort host,syscall --top 10
```

# SEE ALSO

*pfleet*(1), *pfleet-hist*(1), *pfleet-record*(1)
