// Where answers come from: a file or an aggregator. A verb cannot tell which.
#pragma once

#include "base/options.h"
#include "model/message.h"
#include "store/store.h"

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

typedef struct Source Source;

// Opens the first of -i, --key, $PFLEET_KEY, ./pfleet.db and ~/.config/pfleet/key.
Source *source_open(const SourceOptions *options, GError **error);

// Takes the store over.
Source *source_of_store(Store *store, const char *name);
void source_close(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_close)

// The file's name or the aggregator's address.
const char *source_name(const Source *source);
bool source_is_file(const Source *source);

// The same with every aggregator of the key, for a view that may outlast the one in use.
char *source_title(const Source *source);

// These show their progress on a terminal, and their results live in `arena`. A reply has passed
// reply_check(). The next two name no host if none matched.
//
// A relative end of a range is changed in place to count back from the fleet's time.
Pfleet__Reply *source_query(Source *source, const Pfleet__Query *query, Arena *arena,
                            GError **error);
Pfleet__Retired *source_retire(Source *source, const Pfleet__Retire *retire, Arena *arena,
                               GError **error);
Pfleet__Deleted *source_delete(Source *source, const Pfleet__Delete *wanted, Arena *arena,
                               GError **error);
Pfleet__SymbolsAdded *source_add_symbols(Source *source, const Pfleet__AddSymbols *piece,
                                         Arena *arena, GError **error); // shows no progress
