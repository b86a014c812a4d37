// Checks a Query, and translates it into the store's Filter and Grouping.
#pragma once

#include "query/query.h"
#include "store/snapshot.h"

enum {
    CONDITIONS_MAX = 64,
    WORDS_MAX = 4096, // in any one list
    WORD_SIZE_MAX = 16384,
};

// It points into the query and into itself, so it cannot be copied.
typedef struct {
    const Pfleet__Query *query;
    Filter filter; // its conditions come coarsest first
    Grouping grouping;
    Globs events; // "*" if the query names none
    Condition conditions[CONDITIONS_MAX];
    SortKey keys[SORT_KEYS_MAX];
} ParsedQuery;

// Fails with ERROR_USAGE.
bool parsed_query_read(ParsedQuery *parsed, const Pfleet__Query *query, GError **error);

// Chooses the range and the length of a bucket, where the query gives none.
void parsed_query_apply_defaults(ParsedQuery *parsed, const QuerySetting *setting,
                                 const StoreCatalog *catalog);

// Opens the query's snapshot. That may change its keys and its filter, as process_labels.h tells.
Snapshot *parsed_query_open(ParsedQuery *parsed, Store *store, Arena *arena, GError **error);

// Whether the filter can keep some of a batch's samples and not others.
bool parsed_query_splits_batches(const ParsedQuery *parsed);

// Whether the query needs samples, because it has keys or selectors that counters lack.
bool parsed_query_needs_samples(const ParsedQuery *parsed);
