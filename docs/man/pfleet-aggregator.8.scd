pfleet-aggregator(8)

# NAME

pfleet-aggregator - store a fleet's profiles, and answer questions about them

# SYNOPSIS

*pfleet-aggregator* [*--config* _FILE_] [*--state* _DIR_] [*--listen* _HOST_:_PORT_]

# DESCRIPTION

Takes batches from agents, and acknowledges each once it is on disk. Answers the
queries of *pfleet*(1). Every connection is encrypted, and needs a key from
*pfleet-key*(1).

It stays in the foreground, logs to standard error, and stops on SIGTERM, SIGINT
or SIGHUP.

# OPTIONS

*--config* _FILE_
	Read settings from a file, each line as _LONG-FLAG_ = _VALUE_. Flags win.
	*pfleet-agent*(8) has the syntax.

*--check-config*
	Check the settings and exit: with 0 if they are valid.

*--state* _DIR_
	Where the database and the keys are; the default is /var/lib/pfleet. It is
	made if need be. Only one aggregator can use it at a time.

*--listen* _HOST_:_PORT_
	The default is 127.0.0.1:7420. Write :7420 for every interface, and port 0
	for any free port.

# FILES

/etc/pfleet/aggregator.conf
	The settings of pfleet-aggregator.service.

_DIR_/fleet.db
	The database. *pfleet report -i* can read it, also while it is in use.

_DIR_/server.key
	The aggregator's secret key. Every key file depends on it.

_DIR_/clients/
	The public keys that are let in.

_DIR_/address
	Where it last listened, which new key files name by default.

# SEE ALSO

*pfleet*(1), *pfleet-key*(1), *pfleet-agent*(8)
