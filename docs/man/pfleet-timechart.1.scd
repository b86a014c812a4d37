pfleet-timechart(1)

# NAME

pfleet-timechart - draw each host's CPU by command over time

# SYNOPSIS

*pfleet timechart* [_OPTION_...]

# DESCRIPTION

Writes an SVG picture with a lane for each host. A column shows the cores that
each command kept busy, on average, during one bucket. All lanes share one scale.
The eight heaviest commands get a colour, and the rest are drawn together
as [others]. Pointing at a band shows its figures. The picture has no script, and
follows the viewer's light or dark scheme.

A lane is blank where its host has no samples: it was silent, or nothing that the
selectors keep ran there. The header names the hosts that have fallen silent.

The event is the first that measures CPU time, unless *-e* names another. One that
counts is drawn per second, and *off-cpu* in waiting threads.

# OPTIONS

*pfleet*(1) has the source and selector flags.

*-o*, *--output* _FILE_
	A name that ends in .svg, or - for standard output (default: timechart.svg).

*--bucket* _DURATION_
	The width of a column. By default it is 1s, 10s, 1m, 5m, 1h or 1d, whichever
	first gives at most 72. A batch is never split, so the finest detail is the
	*--interval* that it was recorded with, and a longer batch gets a wider column.

*--json*
	Print the numbers instead, for every command.

# JSON

That of *pfleet report --sort host,time,comm*, for one event. Rows come heaviest
first, and *time* is the start of a bucket.

```
{"bucket_ns": 10000000000,
 "events": [{"event": "cpu-clock", "unit": "ns",
             "rows": [{"host": "db1", "time": "2026-12-25T13:00:00Z",
                       "comm": "postgres", "samples": 190,
                       "period": 10000000000, "percent": 25.0, "cores": 1.0}]}]}
```

# EXAMPLES

```
pfleet timechart --host 'web*' --since 2h -o web.svg
pfleet record --interval 50ms -- make && pfleet timechart --bucket 50ms
```

# SEE ALSO

*pfleet*(1), *pfleet-report*(1), *pfleet-record*(1)
