// The state that the views share while they build one Reply, and their entry points.
#pragma once

#include "query/parsed_query.h"

typedef struct {
    Store *store;
    const ParsedQuery *parsed;
    const StoreCatalog *catalog;
    Snapshot *snapshot;
    const Coverage *coverage;
    const char *expiry; // why the range starts later than was asked for; NULL if it does not
    Arena *arena;
    Pfleet__Reply *reply;
} ReplyBuilder;

#define REPLY_APPEND(builder, message, field, value)                                               \
    MESSAGE_APPEND((builder)->arena, message, field, value)

// reply_builder.c

// Adds a notice. An error's hint line is joined to its message, since a notice is one line.
void reply_notice(ReplyBuilder *builder, const char *format, ...) G_GNUC_PRINTF(2, 3);

// A copy of a row's cells, in the arena.
char **reply_cells(ReplyBuilder *builder, const char *const *cells, size_t *count);
int reply_compare_cells(const ReplyBuilder *builder, const char *const *first,
                        const char *const *second);

// Orders rows by all that tells them apart: the query's cells, and the kind and build of a symbol.
int reply_compare_rows(const ReplyBuilder *builder, const SampleRow *first,
                       const SampleRow *second);

// Opens a second snapshot for one table, which notices call `table_name`. Caveats that the
// builder's snapshot lacks become notices. If the data has expired, so does that, and *snapshot is
// NULL.
bool reply_open_snapshot(ReplyBuilder *builder, const Filter *filter, const Grouping *grouping,
                         const char *table_name, Snapshot **snapshot, GError **error);

// The number of rows to show out of `count`, given the query's `top`.
size_t reply_row_count(const ReplyBuilder *builder, size_t count);

// "a, b, c and 4 more", in the arena.
const char *reply_list(ReplyBuilder *builder, const GPtrArray *names);

// hosts.c: who reported, who is missing, and the view HOSTS.
void reply_hosts(ReplyBuilder *builder, int64_t now_ns);

// profiles.c: the views ROWS, STACKS, CALLERS and CALLEES.
bool reply_profiles(ReplyBuilder *builder, GError **error);

// counters.c: the view COUNTERS.
bool reply_counters(ReplyBuilder *builder, GError **error);

// histograms.c: the view HISTOGRAMS.
bool reply_histograms(ReplyBuilder *builder, GError **error);

// captures.c: the view CAPTURES, which needs no catalog or snapshot; the error for an unknown one.
bool reply_captures(ReplyBuilder *builder, GError **error);
bool reply_fail_no_capture(ReplyBuilder *builder, GError **error);

// no_data.c: these find out why there is nothing to show, set the error and return false.
bool reply_fail_no_batches(ReplyBuilder *builder, GError **error);
bool reply_fail_no_samples(ReplyBuilder *builder, GError **error);
bool reply_fail_no_histogram(ReplyBuilder *builder, const char *glob, GError **error);
bool reply_fail_no_values(ReplyBuilder *builder, GError **error);
