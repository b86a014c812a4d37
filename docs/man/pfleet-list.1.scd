pfleet-list(1)

# NAME

pfleet-list - show the events that this machine can open, or that a fleet has

# SYNOPSIS

*pfleet list* [_OPTION_...] [_GLOB_]

# DESCRIPTION

Tries each event that this machine names, and shows those that you can open, and
whether they can be sampled or only counted. _GLOB_ matches a name or a kind:
hardware, software, cache, pmu, vendor or tracepoint. A word without wildcards
matches anywhere in a name.

With *--input*, *--key* or a selector, it lists the stored events instead. For each, it
shows how many hosts count it, how many sample it, and which do not support it.
*pfleet*(1) has those flags and the output flags.

# EVENT SYNTAX

An event is one of:

- a name or alias, such as cycles, cs, dTLB-load-misses or a vendor's name
- r_NNNN_, a raw code in hexadecimal
- _PMU_/_TERM_=_VALUE_,.../ or _PMU_/_NAME_/
- _SYSTEM_:_TRACEPOINT_, with globs

After it may come /period=_N_/, /freq=_N_/ or /call-graph=no/, and then the
modifiers :u (user), :k (kernel), :h (hypervisor), :p to :ppp (precision) and :P
(the best precision available). Commas separate events, and {braces} make a group
that is counted together.

# JSON

This machine, and stored data:

```
{"events": [{"event": "cycles", "kind": "hardware", "can_sample": true,
             "user_only": false}]}
{"events": [{"event": "cycles", "counted_hosts": ["web1"],
             "sampled_hosts": [], "unsupported_hosts": ["vm1"]}]}
```

# EXAMPLES

```
pfleet list cache
pfleet list 'sched:*'
pfleet list --host 'web*'
```

# SEE ALSO

*pfleet*(1), *pfleet-doctor*(1), *perf-list*(1)
