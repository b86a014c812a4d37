pfleet-import(1)

# NAME

pfleet-import - add perf, pprof or folded profiles, or other databases

# SYNOPSIS

*pfleet import* [_OPTION_...] _FILE_...

# DESCRIPTION

Adds each _FILE_ to a database or an aggregator; - is standard input. A file
holds the text of *perf script*, folded stacks, pprof, perf.data (which needs
*perf*(1)) or a pfleet database, and may be gzipped. The content tells which.

Lines that cannot be read are skipped, and a notice gives their number and the
first. A file that is not a profile, is differential, or is cut-off gzip is
refused. Nothing is stored until all files have been read, so after a refusal the
database is as it was.

Importing a profile twice adds it twice. Importing a pfleet database or a copy of
it again, with the same *--name* and *--time*, adds only what is missing, so an
import that was cut short can be run again. A database that is being written is
refused.

A batch that several databases hold is stored once. Once either database has
rolled a period up, its batches can no longer be told apart. If the destination
then has data of the same host and time, the source's data is left out, and a
notice names it.

From an aggregator's database, import copies the most detailed stacks that are
left of each period, with their counters and histograms. It also copies captures
and uploaded symbols. Periods of which only summaries are left cannot be copied,
and a notice names them. If the destination refuses batches as too old,
the rest is stored, and the exit status is 1.

Nothing is written to standard output.

# OPTIONS

*-o*, *--output* _FILE_
	Add to this file, which is made if it is missing. The default is pfleet.db.

*--key* _FILE_
	Send to the aggregator of this key instead. It must be one that may write: an
	operator's or an agent's, within its *--hosts*. $PFLEET_KEY is not used.
	If the aggregator fails midway, the message says how much it has stored.

*--server* _HOST_:_PORT_,...
	Use these addresses instead of the key file's. If an aggregator fails, the
	import goes on at the next.

*--name* _HOST_
	The host that the data is of. The default is the name in the file, or else
	*imported*.

*--label* _K_=_V_
	A label for the host. May be repeated.

*--time* _TIME_
	When each file's data starts, written as in *pfleet*(1). The default is the
	time in the file; data without one ends now. An aggregator expires imported
	data by this time, as it does its own.

*-e*, *--event* _NAME_
	The name of the file's one event. The default is the name in the file, or else
	*samples*. A database, or a file with several events, is refused.

# LIMITS

A line has up to 64 MiB, and a file 1,024 events. A pprof profile has any number
of samples, up to 64 sample types, and tables that fit in 1 GiB of memory. A pprof
label is kept if it has at most 10,000 values, and up to 60 labels are kept. Names
are cut at 4,096 bytes. A stack of more than 8,192
frames keeps its leaf end, under [truncated]. A host has up to 64 labels, and a
profile lasts up to ten years.

# ENVIRONMENT

*TMPDIR*
	Where profiles wait until all files have been read. pprof and databases that
	come through a pipe are also unpacked there, and so is a gzipped database.

# EXAMPLES

```
pfleet import perf.data && pfleet report
perf script --header -F +pid | pfleet import -o old.db -
pfleet import -o all.db web1.db web2.db
pfleet import --key operator.key old/fleet.db
pfleet import --key operator.key --name batch7 --time 10m cpu.pb.gz
```

# SEE ALSO

*pfleet*(1), *pfleet-export*(1), *perf-script*(1)
