pfleet-captures(1)

# NAME

pfleet-captures - show the captures that are stored

# SYNOPSIS

*pfleet captures* [*--top* _N_] [*--json* | *--csv*] [_SOURCE_] [_SELECTOR_...]

# DESCRIPTION

A capture is what *pfleet record --host* collected on a fleet. It is kept apart
from the continuous data, in full detail, for 30 days unless the aggregator's
*--retain* or *--max-size* say otherwise. Any view reads it with *--capture*.

They come newest first. *--since* and *--until* keep those that overlap the
range; by default all are shown. The selectors of hosts keep the captures that
have such a host, and count only those hosts' samples.

# OPTIONS

*pfleet*(1) has the source flags, the selectors, *--top*, *--json* and *--csv*.

# JSON

Beside the members that every reply has:

```
{"captures": [{"capture": "slow-cart", "since": "RFC 3339", "until": "RFC 3339",
               "samples": 19980, "lost": 0, "events": ["cpu-clock"],
               "hosts": ["web1", "web2"]}]}
```

# EXIT STATUS

1 if there is no capture to show; otherwise as in *pfleet*(1).

# EXAMPLES

```
pfleet captures --host web17 --since 2d
pfleet report --capture slow-cart --sort sym
pfleet diff --capture slow-cart --base-capture none
```

# SEE ALSO

*pfleet*(1), *pfleet-record*(1), *pfleet-delete*(1)
