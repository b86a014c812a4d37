pfleet-hosts(1)

# NAME

pfleet-hosts - show the hosts that have reported, and how well

# SYNOPSIS

*pfleet hosts* [_OPTION_...]

# DESCRIPTION

Prints a row for each host, by name. With *--since*, hosts last heard more than
an hour before the range are left out.

A host is silent when it did not report in the range's last three intervals.
Lost counts the samples that its agent could not read in time, and Dropped the
batches that did not fit in its spool.

# OPTIONS

*pfleet*(1) has the source, selector and output flags.

# JSON

Here *hosts* holds objects, not names. *status* is "ok" or "silent".
*interval_ns* is null for a recording, of which no more is expected.

```
{"hosts": [{"host": "web1", "status": "ok",
            "last_seen": "2026-12-25T14:00:00Z",
            "labels": {"service": "shop"}, "version": "0.1.0",
            "lost_samples": 0, "dropped_batches": 0,
            "interval_ns": 10000000000, "kernel": "6.1.0",
            "cpu_model": "EPYC 7763", "cpu_count": 16}]}
```

# EXAMPLES

```
pfleet hosts --label service=shop
pfleet hosts --since 7d --json | jq -r '.missing_hosts[]'
```

# SEE ALSO

*pfleet*(1), *pfleet-key*(1)
