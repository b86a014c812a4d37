pfleet-web(1)

# NAME

pfleet-web - serve a read-only UI for a browser, and metrics for Prometheus

# SYNOPSIS

*pfleet web* [_OPTION_...]

# DESCRIPTION

Serves a file or an aggregator over HTTP. It prints its address on standard
output, and exits 0 at SIGINT or SIGTERM. Its pages are part of the program, and
ask nothing of any other server.

Every request for data needs a token. By default it is random, and part of the
address that is printed. A program sends the header "Authorization: Bearer
_TOKEN_", or "Pfleet-Token: _TOKEN_". A browser opens /?token=_TOKEN_ once, or is
shown a sign-in page. Paste the address into the browser: other users can read
the arguments of a command.

It does not speak TLS. Across a network that is not trusted, use *ssh -L* or a
proxy that does.

# OPTIONS

*pfleet*(1) has the source flags.

*--listen* _HOST:PORT_
	The address, by default 127.0.0.1:7421. *:7421* is every IPv4 interface, and
	port 0 takes a free one.

*--token-file* _FILE_
	Take the token from _FILE_, so that it outlasts a restart: 16 to 256 letters,
	digits, dots, dashes, tildes or underscores. It is not printed.

*--allow-host* _NAME_
	Another name by which clients reach this server; may be repeated. A request is
	refused unless its Host header gives one of these, localhost, an IP address,
	the name in *--listen* or, on every interface, this machine's name.

# PATHS

Only GET and HEAD are answered.

*/*
	The UI. Its files hold no data, and only they need no token.

*/api/*_VERB_?_FLAG_=_VALUE_&...
	What *pfleet* _VERB_ *--json* prints with those long flags, for report, stat,
	hosts, diff, outliers and flame. A flag may be repeated, and a switch has no
	value. Each path takes the selectors, and those flags of its verb that
	choose data: the base- selectors, at, window, sort, bucket, top, percent-limit,
	callers, callees, root, max-stacks, children, no-children, reverse and
	fail-above. A failed gate shows in the JSON, and the status is still 200.

*/api/source*
	The source, the flags that name it on a command line, and the sort keys.

*/metrics*
	Gauges for Prometheus, of the last five minutes. It takes the flags since,
	until, host, label, kernel and cpu-model.

# JSON

```
{"name": "prof.example.net:7420", "flags": ["--key", "reader.key"],
 "version": "0.1.0",
 "keys": [{"name": "cpu_model", "heading": "CPU Model", "scope": "host",
           "selector": "cpu-model"}]}
```

That is /api/source. A key's *scope* is "host", "process" or "code", and its
*selector* is null if it has none.

An error has the status 400 for misuse, 401 for a wrong
token, 403 for a wrong Host, 404 for no data, or 502 if the source failed.
*hint* may be null.

```
{"error": "no host matches 'app*' ...", "hint": "see `pfleet hosts` ..."}
```

# EXAMPLES

```
pfleet web -i pfleet.db

(umask 077; cat /proc/sys/kernel/random/uuid >web.token)
pfleet web --key reader.key --listen :7421 --token-file web.token
echo "Authorization: Bearer $(cat web.token)" |
    curl -H @- 'http://127.0.0.1:7421/api/report?host=web*&sort=sym&top=10'
```

# SEE ALSO

*pfleet*(1), *pfleet-top*(1)
