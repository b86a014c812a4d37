// Small batches and queries written as text, for the tests of the store and of what stands on it.
#pragma once

#include "model/batch_builder.h"
#include "query/query.h"
#include "store/maintenance.h"

#define FIXTURE_NOON_NS (INT64_C(1798200000) * NS_PER_SECOND) // 2026-12-25 12:00 UTC

// A path in the test's own directory.
char *fixture_path(const char *name);

// Ten seconds of a host, which start so long after noon.
BatchBuilder *fixture_batch(const char *host, int64_t second);

// Adds samples of the program "app" to a series. `stack` is "root;...;leaf".
void fixture_samples(BatchBuilder *builder, uint32_t series, const char *stack, uint64_t count,
                     uint64_t weight);

// The same in a series of its own, in nanoseconds.
void fixture_series(BatchBuilder *builder, const char *event, const char *stack, uint64_t count,
                    uint64_t weight);

// Stores and commits the batch as an agent's, and frees the builder.
void fixture_store(Store *store, BatchBuilder *builder);

// Does at most so many jobs, as at that moment, and gives how many there were.
size_t fixture_do_jobs(Store *store, const Retention *retention, int64_t now_ns, size_t most);

// `words` is like "key=sym event=cycles host=web*,db1 top=3 since=10 until=20". The other names
// are capture, focus, function, children, lines and bucket; times are seconds after noon. The rest
// select.
Pfleet__Query *fixture_query(Arena *arena, Pfleet__View view, const char *words);

// Asks about the store's whole content, a day after noon.
Pfleet__Reply *fixture_ask(Store *store, Arena *arena, Pfleet__View view, const char *words,
                           GError **error);

// The same for a query that must succeed.
Pfleet__Reply *fixture_reply(Store *store, Arena *arena, Pfleet__View view, const char *words);

// "name;name;name" from the root down to a node.
char *fixture_tree_path(const Pfleet__Tree *tree, uint32_t node);

void fixture_assert_error(const GError *error, int code, const char *message_glob);
