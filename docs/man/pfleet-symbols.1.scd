pfleet-symbols(1)

# NAME

pfleet-symbols - give names and source lines to builds that ran stripped

# SYNOPSIS

*pfleet symbols add* _FILE_... [*--key* _FILE_ | *-i* _FILE_]

# DESCRIPTION

Each _FILE_ is a debug file, an unstripped binary or a vmlinux, with a build id.
That build's functions that show as _dso_+0x_START_ get their names, and its
frames get their source lines, in data that is stored and in data that comes
later. Other builds are not affected.

For each file it prints how many of the build's stored unnamed functions now have
a name, and warns if there is no data of that build yet. All files are read before
any is stored. Adding a file again changes nothing, and completes an attempt that
was interrupted.

It needs a database file, or an operator's key that was made without *--hosts*.
The aggregator logs which key added which build. It is sent names and line
numbers, and no code or source text.

# OPTIONS

*pfleet*(1) has the source flags.

# EXIT STATUS

1 if a file is not ELF, is cut short, or has no build id or no symbols; otherwise
as in *pfleet*(1).

# EXAMPLES

```
objcopy --only-keep-debug shop shop.debug && strip shop
pfleet record -- ./shop
pfleet symbols add shop.debug
pfleet symbols add --key operator.key vmlinux
```

# SEE ALSO

*pfleet*(1), *pfleet-annotate*(1), *pfleet-report*(1)
