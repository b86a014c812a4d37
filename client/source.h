// Where replies come from: a database file or an aggregator. Callers need not know which.
#pragma once

#include <stdatomic.h>

#include "model/message.h"
#include "store/store.h"

typedef struct Source Source;

// How a program follows slow requests. Each `start` returns a value that is passed to its `end`.
// Either pair may be NULL.
typedef struct {
    // Called around a request. `activity` is a word such as "querying". `percent` may be NULL;
    // otherwise it is updated while the request runs.
    void *(*progress_start)(const char *activity, const atomic_uint *percent);
    void (*progress_end)(void *progress);

    // Called around a query to an aggregator. Once *cancel_fd is readable, the query is stopped on
    // the aggregator and fails.
    void *(*cancellation_start)(int *cancel_fd);
    void (*cancellation_end)(void *cancellation);
} SourceHooks;

// `hooks` may be NULL. Unless it is NULL, `servers` replaces the addresses in the key file.
Source *source_open_file(const char *path, const SourceHooks *hooks, GError **error);
Source *source_open_aggregator(const char *key_path, const char *servers, const SourceHooks *hooks,
                               GError **error);

// Takes ownership of the store.
Source *source_of_store(Store *store, const char *name, const SourceHooks *hooks);

void source_close(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_close)

bool source_is_file(const Source *source);

// The file's name, or the address of the aggregator that is in use.
const char *source_name(const Source *source);

// As source_name(), but lists every aggregator of the key, for a view that may outlast a failover.
char *source_title(const Source *source);

// The results of the requests below live in `arena`. If an end of a range is relative, such as
// "15m", it is changed in place so that it counts back from the fleet's time.

// The reply has passed reply_check().
Pfleet__Reply *source_query(Source *source, const Pfleet__Query *query, Arena *arena,
                            GError **error);

// Answers a diff whose base is in another source, by comparing in this process.
Pfleet__Reply *source_compare(Source *source, Source *base, const Pfleet__Query *query,
                              Arena *arena, GError **error);

// The results of these two name no host if none matched.
Pfleet__Retired *source_retire(Source *source, const Pfleet__Retire *retire, Arena *arena,
                               GError **error);
Pfleet__Deleted *source_delete(Source *source, const Pfleet__Delete *wanted, Arena *arena,
                               GError **error);

// This reports no progress, because a caller sends many pieces in a row.
Pfleet__SymbolsAdded *source_add_symbols(Source *source, const Pfleet__AddSymbols *piece,
                                         Arena *arena, GError **error);
