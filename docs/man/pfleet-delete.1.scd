pfleet-delete(1)

# NAME

pfleet-delete - remove some hosts' data, or a capture

# SYNOPSIS

*pfleet delete* [*--host* _GLOB_] [*--capture* _NAME_] [*--since* _TIME_] [*--until* _TIME_] [*--yes*] [*--key* _FILE_ | *-i* _FILE_]

# DESCRIPTION

Without *--yes* it changes nothing. It shows the hosts, the range, and the numbers
of batches and samples that would go, and then the command that deletes them.

Data that has been rolled up can go only in whole periods, so the range may be
widened. Totals that were made for a group of hosts stay. A notice tells you when
either applies.

It needs a file, or an operator's key; a key made with *--hosts* deletes only
the data of those hosts. The aggregator logs which key deleted what. A preview of a file only reads
it.

A host's agent goes on reporting unless it is stopped, and backups keep what they
hold. Interrupting a deletion that an aggregator has been sent does not undo it.

# OPTIONS

*pfleet*(1) has the source flags, and the forms of globs and times. No other
selector is accepted.

*--host* _GLOB_
	The hosts: a comma list, or repeated. It is required without *--capture*.

*--capture* _NAME_
	Delete only from this capture. Without it, the hosts' part of every capture
	goes along with their continuous data.

*--since* _TIME_, *--until* _TIME_
	The range. An end that is not given is open, also for an aggregator.

*--yes*
	Delete it, for good.

# EXIT STATUS

1 if no host that matches has data in the range; otherwise as in *pfleet*(1).

# EXAMPLES

```
pfleet delete --host 'test*' --key operator.key
pfleet delete --host web17 --since 14:00 --until 15:00 --yes
```

# SEE ALSO

*pfleet*(1), *pfleet-hosts*(1), *pfleet-key*(1), *pfleet-aggregator*(8)
