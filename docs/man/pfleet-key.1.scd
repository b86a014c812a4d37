pfleet-key(1)

# NAME

pfleet-key - add, list and revoke an aggregator's keys

# SYNOPSIS

*pfleet key add* _NAME_ *--role* _ROLE_ [_OPTION_...]++
*pfleet key list* [_OPTION_...]++
*pfleet key revoke* _NAME_ [_OPTION_...]

# DESCRIPTION

Run this on the aggregator's host. It works before the aggregator's first start,
and takes effect while it runs. Under sudo, the state keeps its owner.

*add* makes a key file, which holds all that a client needs: the aggregator's
address and public key, and a key pair of its own. The aggregator keeps only the
public half, so a lost file cannot be made again: revoke the key and add
another. If the file cannot be written, the key is not added.

*revoke* ends a key for good. The aggregator's database remembers it, so the key
is refused even after an older copy of _clients/_ is restored. Its name can be
given to a new key.

Clients fail over among the aggregators that their key file lists. Those must
have the same _server.key_ and _clients/_ in their state directories. Run this
command on one directory, and copy the two to each aggregator after every change,
removing the files that are gone; or make them symbolic links to a shared
directory.

# OPTIONS

*--state* _DIR_
	The aggregator's state directory. The default is _/var/lib/pfleet_.

## For add

*--role* _ROLE_
	An *agent* only writes, a *reader* only queries, and an *operator* may do
	both, and also start captures, retire hosts and delete data.
	Many hosts may share one agent key.
	*pfleet import* writes, so an agent's key serves for it too.

*--address* _HOST:PORT_,...
	Where clients reach the aggregator. The default is where it last listened,
	with this host's name for a wildcard. *add* says which it used, and warns of
	loopback. For several aggregators, give a comma list or repeat the flag.

*--hosts* _GLOB_
	A comma list of the host names that the key may report as, and that an operator
	may capture on, retire or delete. The default is any.

*-o*, *--output* _FILE_
	Write the key file here, with mode 0600, not to standard output. A file that
	exists is not replaced.

## For list

*--json*, *--csv*
	Print JSON or CSV.

# JSON

*hosts* is null for a reader.

```
{"keys": [{"name": "web", "role": "agent", "hosts": "web*",
           "public_key": "BASE64"}]}
```

# EXAMPLES

```
pfleet key add web --role agent --hosts 'web*' -o agent.key
pfleet key add ana --role reader --address prof.example.net:7420 -o ana.key
pfleet key revoke ana
```

# SEE ALSO

*pfleet*(1)
