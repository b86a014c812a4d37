pfleet-hist(1)

# NAME

pfleet-hist - show histograms, with their percentiles

# SYNOPSIS

*pfleet hist* [_OPTION_...] [_SPEC_]

# DESCRIPTION

Merges the histograms that hosts built with *--hist*, and prints each one's
count, mean and percentiles, and a bar for each power of two. Counts and means
are exact; percentiles and the maximum are within 1/32 of the true value.

_SPEC_ is what *--hist* was given, or a glob. Without it, all are shown.

# SPEC

*block-latency*
	From the issue of a block request to its completion, on the whole host.

*runqueue-latency*
	From a thread's wakeup or preemption until it runs.

*syscall-latency*
	From the entry to a system call until its return. See *pfleet-trace*(1).

'_EVENT_ *field=*_F_'
	The values of a tracepoint's numeric field.

'_START_ *->* _END_ [*on=*_F_[=_G_],...]'
	The time between two tracepoints or probes, on one thread. With *on=*, between
	two whose fields match: _F_ of the first, and _G_, or else _F_, of the second.

# OPTIONS

*pfleet*(1) has the source, selector and output flags, and the keys. A histogram
has no stacks, so the keys and selectors of functions and lines are refused.

*-s*, *--sort* _KEYS_
	Show a histogram for each value of these keys, the largest sum first. *--top*
	limits how many.

*--bucket* _DURATION_
	The step of the key *time*.

# JSON

```
{"histograms": [{"name": "block-latency", "unit": "ns", "lost": 0,
  "count": 2821, "sum": 171003512, "mean": 60618.1,
  "p50": 54272, "p90": 79872, "p99": 868352, "max": 2031870,
  "buckets": [{"low": 32768, "high": 34816, "count": 170}]}]}
```

The outer members are those of *pfleet-report*(1). There are 16 buckets to a
power of two, each holding low <= value < high; empty ones are left out. With
*--sort* there is an entry for each row, with a member for each key; the key
*unit* is named *systemd_unit*. *lost* counts values, for all rows together.

CSV has a line for each bucket: histogram, the keys, low, high and count.

# EXAMPLES

```
pfleet record --hist block-latency --for 10s && pfleet hist
pfleet hist runqueue-latency --host 'web*' --sort host --top 3
pfleet hist 'block:block_rq_issue field=bytes' --comm postgres
```

# SEE ALSO

*pfleet*(1), *pfleet-heatmap*(1), *pfleet-record*(1), *pfleet-trace*(1)
