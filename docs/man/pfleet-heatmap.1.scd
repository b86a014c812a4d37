pfleet-heatmap(1)

# NAME

pfleet-heatmap - draw a histogram over time

# SYNOPSIS

*pfleet heatmap* [_OPTION_...] [_SPEC_]

# DESCRIPTION

Draws time from left to right, and values from the bottom up, four rows to a
power of two. A cell is darker the more values fell in it, by the logarithm, so
that one slow request shows beside a million quick ones. The picture is SVG, with
tooltips and no script.

_SPEC_ is as in *pfleet-hist*(1), and may be left out if there is only one
histogram. For the numbers, use *pfleet hist* _SPEC_ *--sort time --json*.

# OPTIONS

*pfleet*(1) has the source and selector flags.

*-o*, *--output* _FILE_
	The name ends in .svg. The default is heatmap.svg; *-* is standard output.

*--bucket* _DURATION_
	The width of a column. The default suits the range, and is at least a second.
	A batch falls wholly in the column of its start, so record with a shorter
	*--interval* for finer ones. More than 2,000 columns are refused.

# EXAMPLES

```
pfleet heatmap block-latency --host 'db*' --since 6h -o disks.svg
pfleet record --hist runqueue-latency --interval 100ms --for 10s
pfleet heatmap --bucket 100ms
```

# SEE ALSO

*pfleet*(1), *pfleet-hist*(1), *pfleet-timechart*(1)
