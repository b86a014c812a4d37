pfleet-annotate(1)

# NAME

pfleet-annotate - show a function's samples on its lines and instructions

# SYNOPSIS

*pfleet annotate* _SYMBOL_ [*--binary* _FILE_]... [_OPTION_...]

# DESCRIPTION

It lists the source lines that have at least 0.5% of the function's own samples,
the hottest first, and then the function's instructions under their lines. A line
with 5% or more is marked *>>*. Percentages are of the weight that is shown.

_SYMBOL_ is a name as *pfleet-report*(1) shows it, which may be _dso_+0x_START_,
or a glob. If it stands for several functions they are listed; *--dso* tells
apart those of one name. Overloads, and the cold parts that the compiler has split
off, are shown one after another if they have samples. Without *-e* it shows CPU
time, or the most sampled event if there is none.

It needs *objdump*(1), and a binary with the build id of the samples; any other is
refused. If several builds ran, it shows the most sampled one whose binary it can
find, and says how many of the samples that covers.

An aggregator keeps addresses only in the tier *batch*, by default for a day.

# OPTIONS

*pfleet*(1) has the source flags and the selectors.

*--binary* _FILE_
	The program, library or vmlinux. Repeat it to add the debug file. What is
	missing is looked for by name in the current directory, *$PATH* and the
	library directories; by the binary's debug link; and by build id in
	/usr/lib/debug, /usr/lib, ~/.debug and debuginfod's cache.

*--source-dir* _DIR_
	Look for source files here before looking where they were compiled. For
	/src/shop/cart.c it tries src/shop/cart.c, then shop/cart.c, then cart.c. Without it the current directory is tried
	last. Nothing checks that the text is of the same version.

*--json*
	Print JSON.

*--stdio*
	Accepted, as by perf; changes nothing.

# JSON

Beside the outer members of *pfleet*(1):

```
"annotation": {
  "event", "unit", "dso", "sym", "build_id", "binary", "samples", "period",
  "other_samples",
  "lines": [{"percent", "samples", "period", "srcline", "path", "text"}],
  "instructions": [{"percent", "samples", "period", "address", "text", "srcline"}]
}
```

*other_samples* counts the function's samples in other builds. *lines* has all that
have samples, the hottest first. An address is the file's, as a hexadecimal string.
What is unknown is null.

# ENVIRONMENT

*OBJDUMP*
	The program to run in place of objdump, as for another architecture.

# EXAMPLES

```
pfleet annotate parse_order
pfleet annotate 'Cart::total' --host 'web*' --binary shop --binary shop.debug
pfleet annotate shop+0x4a10 --binary shop --json
```

# SEE ALSO

*pfleet*(1), *pfleet-report*(1), *pfleet-symbols*(1)
