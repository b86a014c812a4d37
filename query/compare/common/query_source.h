// Where a comparison gets its data, and how it derives further queries from the one it was given.
//
// A comparison reads no store itself. It asks plain queries, so it runs the same inside an
// aggregator, on a file, and across two files.
#pragma once

#include "model/message.h"
#include "model/sort_key.h"

typedef struct {
    // Answers a query in the view ROWS or STACKS. The reply lives in the arena, is as reply_check()
    // leaves it, and may be changed by the caller.
    Pfleet__Reply *(*ask)(void *context, const Pfleet__Query *query, Arena *arena, GError **error);

    // Called between the steps of the statistics. It fails if the comparison must stop, as when it
    // was cancelled or is past its memory or its deadline. May be NULL.
    bool (*check_alive)(void *context, GError **error);
    void *context;
} QuerySource;

Pfleet__Reply *query_source_ask(const QuerySource *source, const Pfleet__Query *query, Arena *arena,
                                GError **error);
bool query_source_check_alive(const QuerySource *source, GError **error);

// A copy of a comparison's query that asks for its selection in a plain view, with all rows.
Pfleet__Query subquery_of_comparison(const Pfleet__Query *query, Pfleet__View view);

// A query in the view ROWS for the same samples as `reply`, which answered `query`. `keys` ends
// with NULL, or is NULL for a table of only the total.
Pfleet__Query subquery_for_table(const Pfleet__Query *query, const Pfleet__Reply *reply,
                                 const char *const *keys, Arena *arena);

void subquery_set_range(Pfleet__Query *query, int64_t since_ns, int64_t until_ns, Arena *arena);

// The start of a comparison's reply: what `reply` says of its range, hosts and keys, without its
// profiles. MESSAGE_APPEND() can add to its notices.
Pfleet__Reply *subreply_header(const Pfleet__Reply *reply, Arena *arena);

// A copy of the profile without its rows and shares.
Pfleet__Profile *subreply_profile_summary(const Pfleet__Profile *profile, Arena *arena);

// The most sampled of the reply's profiles that is not a gauge, and so has rates; or else the
// first.
const Pfleet__Profile *subreply_profile_with_rates(const Pfleet__Reply *reply);

// A selector that matches this value alone.
Pfleet__Selector *selector_new_exact(char *key, const char *value, Arena *arena);
void selector_add_exact(Pfleet__Selector *selector, const char *value, Arena *arena);
bool selectors_have_key(Pfleet__Selector *const *selectors, size_t count, const char *key);

// What the values of the key with this name depend on, in the data behind `reply`. A label may be
// that of hosts or of processes. An unknown key counts as the finest.
KeyScope subreply_key_scope(const Pfleet__Reply *reply, const char *key);
