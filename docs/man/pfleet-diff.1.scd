pfleet-diff(1)

# NAME

pfleet-diff - show what grew and what shrank, beyond the noise

# SYNOPSIS

*pfleet diff* [_OPTION_...] _OLD.db_ _NEW.db_++
*pfleet diff* [_OPTION_...] *--at* _TIME_ [*--window* _DURATION_]++
*pfleet diff* [_OPTION_...] *--base-*_SELECTOR_ _VALUE_...

# DESCRIPTION

Compares two sets of data, the base and the new side, and prints a table for each
event that both have. It compares absolute amounts, not percentages. Usually those
are rates, per host and second. Two recordings of a command are compared by their
totals instead, and data without a duration by its totals per host. The header
says which of these applies. A gauge, such as memory in use, is always compared
as a level per host.

A change is significant if neither sampling noise nor the spread between hosts
explains it, allowing for the number of rows. Those rows come first, marked
"grew" or "shrank"; then rows come by the size of their change. When there are
several hosts, the 1,000 heaviest rows of each side are tested. With one host on
each side, the variation between that host's batches is used in place of the
spread between hosts. Two totals show neither kind of variation, so any real
difference between two runs of a command is significant, whatever caused it. The header gives the least growth that the data could have
shown.

With a key that describes a host (host, label.K, kernel or cpu_model), a row is
averaged over the hosts that have its value. If one side has none, the row reads
"base only" or "new only", and is not judged.

Functions are matched by name, ignoring a compiler's suffix such as ".isra.0". Those
without a name match only within one build; otherwise each binary's are added up
as "BINARY+[unnamed]".

# OPTIONS

*pfleet*(1) has the source, selector and output flags. The selectors choose the
new side.

*--base-*_SELECTOR_ _VALUE_
	Every selector also has a form that applies only to the base, such as *--base-host*, *--base-build-id* or *--base-since*. The base inherits the
	other selectors, except an end of the range that would leave it empty.
	*--base-label* replaces only the label that it names. *--base-event*
	compares two events of one unit, such as cpu-clock and cpu-clock:u.

	When the base is other hosts at the same time, the new side's hosts are left
	out of it. So you can compare a canary with a glob that also matches the
	canary. With *--build-id* or *--base-build-id*, a host's rate is over the time
	in which it ran that build.

*--at* _TIME_
	Compare the window after _TIME_ with the window before.

*--window* _DURATION_
	The length of each (default: 15m).

*-s*, *--sort* _KEYS_
	Group by these keys (default: dso,sym). Any but time.

*--children*
	Count functions together with what they call.

*--fail-above* _PERCENT_
	Exit 3 if an event's total, or a row that holds at least 1% of the new
	total, grew significantly and by more than _PERCENT_. A row's growth must also
	amount to 0.5% of that total. If processes are selected, the interrupts that
	ran on their time cannot fail the gate. The rows that failed it are printed to
	standard error. *--top* does not affect the gate.

	Without *-e*, if both sides have an event of CPU time, only such events can
	fail the gate. A notice names any other event that grew past the limit. Use
	*-e '\*'* to let every event fail it.

# JSON

The outer members are the new side's, and *base* has the same for the base.
*basis* is "rate" or "total". *base* and *new* in a row are per host, in *unit*:
for a rate, "cores" or such as "count/s"; for totals, the event's own, such as
"ns". *gate_failed* is null without *--fail-above*.

A row's *base_hosts* and *new_hosts* count the hosts that it is averaged over.
*ratio* is null if either is 0, or the row appeared. *detectable_ratio* is the
least ratio above 1 that would have been significant, or null if there is none.
*typical_detectable_ratio* is its median among the rows of at least 1%. *noise*
says what the total is held against besides sampling noise: "hosts", "drift",
"assumed_drift", or "sampling" for nothing else.

```
{"source": "…", "since": "…", "until": "…", "hosts": ["web1"],
 "missing_hosts": [], "notices": [],
 "base": {"source": "…", "since": "…", "until": "…", "hosts": ["web1"],
          "missing_hosts": [], "notices": []},
 "basis": "rate", "gate_failed": null,
 "events": [{"event": "cpu-clock", "unit": "cores",
             "base_hosts": 1, "new_hosts": 1, "paired": false,
             "noise": "drift", "typical_detectable_ratio": 1.17,
             "total": {"base": 2.0, "new": 3.0, "ratio": 1.5,
                       "significant": true, "base_samples": 2000,
                       "new_samples": 3000, "base_hosts": 1, "new_hosts": 1,
                       "detectable_ratio": 1.11, "fails_gate": false},
             "rows": [{"dso": "shop", "sym": "Cart::total",
                       "base": 1.0, "new": 2.0, "ratio": 2.0,
                       "significant": true, "base_samples": 1000,
                       "new_samples": 2000, "base_hosts": 1, "new_hosts": 1,
                       "detectable_ratio": 1.17, "fails_gate": false}]}]}
```

# EXIT STATUS

0, 1 and 2 as in *pfleet*(1); a side without data is 1. 3 if the gate fails.

# EXAMPLES

```
pfleet record -o old.db -- ./bench && make && pfleet record -o new.db -- ./bench
pfleet diff old.db new.db
pfleet diff --host 'web*' --at 14:30 --window 10m --children
pfleet diff --host canary1 --base-host 'web*' --since 10m --fail-above 10%
```

# SEE ALSO

*pfleet*(1), *pfleet-outliers*(1), *pfleet-report*(1)
