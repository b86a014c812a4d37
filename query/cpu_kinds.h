// Events that mean something else on each kind of CPU. cache-misses are those of the last level on
// Intel, of L2 on AMD and of L1 on arm64, so they are ranked and added only within one kind.
//
// The kind is derived from a batch's cpu_model at query time, so it also works for old data.
#pragma once

#include "query/reply_builder.h"

// Adds an event's profile or table of counters to the reply, from the builder's snapshot.
typedef bool (*TableMaker)(ReplyBuilder *builder, const EventCoverage *event, const void *context,
                           GError **error);

// Calls `make`, and notes in the tables that it adds what the event counts on their CPUs. If the
// snapshot has several kinds of CPU and the query has by_cpu_kind, `make` is called once for each
// kind, with a builder whose snapshot has only those hosts.
bool cpu_kinds_make_tables(ReplyBuilder *builder, const EventCoverage *event, TableMaker make,
                           const void *context, GError **error);

// For a view of one tree. Keeps the reply's first profile, and says what that leaves out.
void cpu_kinds_keep_first_profile(ReplyBuilder *builder);
