pfleet-stat(1)

# NAME

pfleet-stat - show counters

# SYNOPSIS

*pfleet stat* [_OPTION_...]

# DESCRIPTION

Prints a table of stored counts for each event, highest first.

Per second divides by the time that each host covered. Share is of all rows,
also those past *--top*. Counted is the share of the time for which the counter
had the hardware; under 100%, the value has been scaled up. A host that lacks
the event reads <not supported>, and a counter that never ran <not counted>.
Neither is a failure, and neither is ever shown as 0.

*-e* also takes the ratios *ipc*, *cache-miss-rate*, *cache-mpki* (misses per
thousand instructions) and *branch-miss-rate*.

# OPTIONS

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

# EXAMPLES

Which hosts miss the cache most, and then in which functions:

```
pfleet stat --event cache-misses --top 10
pfleet stat --event cache-misses --host db3 --sort sym
```

# SEE ALSO

*pfleet*(1), *pfleet-report*(1), *perf-stat*(1)
