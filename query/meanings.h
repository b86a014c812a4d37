// Events that mean something else on each kind of CPU. cache-misses are those of the last level on
// Intel, of L2 on AMD and of L1 on arm64, so they are ranked and added only within one kind.
//
// The kind is told from a batch's cpu_model when a query is answered, so all stored data has one.
#pragma once

#include "query/reply_builder.h"

// Adds an event's profile or table of counters to the reply, from the answer's snapshot.
typedef bool (*TableMaker)(ReplyBuilder *builder, const EventCoverage *event, const void *context,
                           GError **error);

// Calls `make` once, or if the event means several things on the snapshot's hosts, once for each,
// with an answer that is narrowed to those hosts; that takes the query's by_cpu_kind. Gives what it
// adds its meaning.
bool meanings_make_tables(ReplyBuilder *builder, const EventCoverage *event, TableMaker make,
                          const void *context, GError **error);

// For a view of one tree. Keeps the reply's first profile, and says what that leaves out.
void meanings_keep_first_profile(ReplyBuilder *builder);
