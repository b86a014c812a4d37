// A Query that has been checked, and put in the store's terms.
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
} Question;

// Fails with ERROR_USAGE.
bool question_read(Question *question, const Pfleet__Query *query, GError **error);

// Settles what the query left open: the range and the length of a bucket.
void question_settle(Question *question, const QuerySetting *setting, const Catalogue *catalogue);

// Whether the filter can keep some of a batch's samples and not others.
bool question_splits_batches(const Question *question);

// Whether only samples can answer, as counters know nothing finer than a batch.
bool question_needs_samples(const Question *question);
