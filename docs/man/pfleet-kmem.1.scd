pfleet-kmem(1)

# NAME

pfleet-kmem - show the kernel's allocations by call site

# SYNOPSIS

*pfleet kmem* [_OPTION_...] [[--] _COMMAND_...]

# DESCRIPTION

For each kernel function that called kmalloc or took an object from a slab
cache, shows the bytes allocated, the bytes requested, the difference, and the
number of allocations. The most bytes allocated come first. Frees are not
subtracted, so this is traffic, not memory in use.

With a command, it records that command and its children, and passes the exit
status on. Without one, it reads what was recorded with *-e kmem* by
*pfleet-record*(1), a capture or an agent.

Each allocation is two samples, one for each size. If the header says that
samples were lost, the figures are too low and the waste is inexact.

The row perf_event_mmap is the recording's own doing: the kernel takes 4 KB for a
moment whenever it tells a profiler that a file was mapped.

# OPTIONS

*pfleet*(1) has the source, selector and output flags.

*-s*, *--sort* _KEYS_
	Group by these keys (default: sym).

*-a*, *--all-cpus*
	While the command runs, record the whole host.

# JSON

Sizes are in bytes. *total* also covers the rows past *--top*.

```
{"total": {"allocations": 9100, "requested": 2105712,
           "allocated": 2545792, "wasted": 440080, "wasted_percent": 17.2866},
 "lost": 0,
 "rows": [{"sym": "alloc_pipe_info", "allocations": 2000,
           "requested": 816000, "allocated": 1216000, "wasted": 400000,
           "wasted_percent": 32.8947}]}
```

# EXAMPLES

```
pfleet kmem --top 10 -- make
pfleet kmem -a --sort comm,sym -- sleep 10
pfleet record -a -e kmem --for 10s && pfleet kmem --csv
```

# SEE ALSO

*pfleet*(1), *pfleet-record*(1), *pfleet-report*(1)
