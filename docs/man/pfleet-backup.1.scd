pfleet-backup(1)

# NAME

pfleet-backup - copy a database, even while it is being written

# SYNOPSIS

*pfleet backup* [*--state* _DIR_ | *-i* _FILE_] _FILE_

# DESCRIPTION

Writes the database as it is at one moment to _FILE_, one plain file that only
its owner can read. A running aggregator is not held up. _FILE_ must not exist,
and appears only once it is whole and on disk.

It copies SQLite files. For a store in ClickHouse, use ClickHouse's own backups.

The copy holds no keys. To keep them too, copy _server.key_ and _clients_ from
the state directory.

To restore, stop the aggregator, remove _fleet.db_, _fleet.db-wal_ and
_fleet.db-shm_, and put the copy there as _fleet.db_, with the directory's owner.

# OPTIONS

*--state* _DIR_
	Copy the database of this state directory. The default is _/var/lib/pfleet_.

*-i*, *--input* _FILE_
	Copy this database instead.

# EXAMPLES

```
pfleet backup /srv/backup/fleet-$(date +%F).db
pfleet report -i /srv/backup/fleet-2026-12-25.db
```

# SEE ALSO

*pfleet*(1), *pfleet-aggregator*(8)
