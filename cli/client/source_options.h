// The flags that name a source of replies, and the default source when there are none.
#pragma once

#include "base/options.h"
#include "client/source.h"

#define DATABASE_DEFAULT "pfleet.db"

// What the user named; any of these may be NULL.
typedef struct {
    const char *input;
    const char *key;
    const char *server;
} SourceOptions;

OptionGroup source_options(SourceOptions *options);

// The first of --key, $PFLEET_KEY and, if it exists, ~/.config/pfleet/key; or NULL.
char *source_key_path(const SourceOptions *options);

// With these hooks a source shows its progress on a terminal. On SIGINT or SIGTERM it stops the
// query on the aggregator, and then lets the signal take effect.
extern const SourceHooks source_terminal_hooks;

// Opens the first of -i, --key, $PFLEET_KEY, ./pfleet.db and ~/.config/pfleet/key, with those
// hooks.
Source *source_open(const SourceOptions *options, GError **error);
