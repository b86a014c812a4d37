pfleet-outliers(1)

# NAME

pfleet-outliers - show the hosts that are unlike their peers

# SYNOPSIS

*pfleet outliers* [_OPTION_...]

# DESCRIPTION

Compares each host with the median of its peers, which are the hosts that should
be like it. Without *-e* it compares CPU time, or the event with most samples if
there is none. With *--host* or *--label*, the hosts selected are each other's peers.
Otherwise peers have the same label "service", or else the same name apart from
digits. Hosts whose names say nothing, such as ip-10-0-3-17, go together by their
busiest executable and its systemd service. The header names the groups, and the
least differences that each could have shown. A group of fewer than 4 hosts is not
tested, and a notice says so.

A host is an outlier if a function's share of its samples differs from the peers'
by at least 1 percentage point, or its load by at least 10%, and by more than sampling noise
and the peers' own spread explain. The score is that difference in standard
deviations, and the highest comes first. Under each host are listed the functions
responsible, and any kernel, CPU model or build of a program in which it differs
from most of its peers. If many of the peers differ widely in minor functions, their
spread is taken to have heavy tails, and a difference must be larger to count.

Finding no outlier is an answer, with exit status 0.

# OPTIONS

*pfleet*(1) has the source, selector and output flags. *--top* counts hosts.

*-s*, *--sort* _KEYS_
	Compare by these keys (default: dso,sym). Any but host, pid, tid and time.

# JSON

A difference's *key* is "kernel", "cpu_model" or "build_id"; only the last has
an *exe*. *cores* is null unless the event measures time.

*detectable_load_ratio* and *detectable_row_ratio* are the least ratios to its
peers, of a host's load and of a function of 5%, that would have been reported.
They are null if there is none.

```
{"event": "cpu-clock",
 "groups": [{"group": "service=shop", "size": 20, "judged": true,
             "detectable_load_ratio": 1.6, "detectable_row_ratio": 1.25,
             "heavy_tails": false}],
 "outliers": [{"host": "web3", "score": 9.1, "group": "service=shop",
               "cores": 3.4, "peer_cores": 2.0, "unusual_load": true,
               "differences": [{"key": "build_id", "exe": "shop",
                                "value": "77aa", "peer_value": "5b0b"}],
               "rows": [{"dso": "shop", "sym": "debug_log",
                         "percent": 41.0, "peer_percent": 0.1}]}]}
```

# EXAMPLES

```
pfleet outliers --since 15m
pfleet outliers --label service=shop --sort comm
pfleet diff --host web3 --base-host 'web*' --children
```

# SEE ALSO

*pfleet*(1), *pfleet-diff*(1), *pfleet-hosts*(1)
