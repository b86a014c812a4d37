pfleet-export(1)

# NAME

pfleet-export - write merged stacks, for flame graphs

# SYNOPSIS

*pfleet export* [_OPTION_...]

# DESCRIPTION

Merges the stacks of one event, that of *-e* or else the one with most samples,
and writes them folded, a line for each:

```
shop;main;serve;Cart::total 723000000
```

The weight is the sum of the samples' periods. The weights add up exactly to the
period that *pfleet-report*(1) gives for the same selectors. A notice names the
event and the unit.

So that a name stays one frame, a semicolon in it becomes a colon, and a control
character \\xNN. A frame without a name is [_dso_]. A stack that did not reach its
root starts with [truncated].

# OPTIONS

*pfleet*(1) has the source and selector flags, and the keys.

*--format* _FORMAT_
	*folded*, the default.

*-o*, *--output* _FILE_
	Write here, not to standard output.

*--root* _KEYS_
	Start each stack with a frame for each of these keys, left out where its value
	is unknown. The default is comm; *none* gives no such frames.

*--samples*
	Weigh by the number of samples. That favours hosts that sample faster, and a
	warning says when some do.

*--max-stacks* _N_
	Write at most _N_ lines; the default is 200,000. Past that, the lightest
	subtrees merge into frames named [pruned], and a notice says so. The total
	stays exact.

*--mark-frames*
	Add \_[k], \_[j] and \_[i] to kernel, JIT and inlined frames, which
	flamegraph.pl can colour.

# EXAMPLES

```
pfleet export --host 'web*' | flamegraph.pl > web.svg
pfleet export -e page-faults --root host,comm -o faults.folded
```

# SEE ALSO

*pfleet*(1), *pfleet-report*(1)
