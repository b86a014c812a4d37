// A Reply in the making, and the parts of query/ that work on it.
#pragma once

#include "query/parsed_query.h"

typedef struct {
    Store *store;
    const Question *question;
    const Catalogue *catalogue;
    Slice *slice;
    const Coverage *coverage;
    const char *expiry; // why the range starts later than was asked for; NULL if it does not
    Arena *arena;
    Pfleet__Reply *reply;
} Answer;

#define ANSWER_APPEND(answer, message, field, value)                                               \
    MESSAGE_APPEND((answer)->arena, message, field, value)

// answer.c

// Text of more than a line, such as an error with its hint, is made one.
void answer_notice(Answer *answer, const char *format, ...) G_GNUC_PRINTF(2, 3);

// A copy of a row's cells, in the arena.
char **answer_cells(Answer *answer, const char *const *cells, size_t *count);
int answer_compare_cells(const Answer *answer, const char *const *first, const char *const *second);

// How many of so many rows the query wants.
size_t answer_row_count(const Answer *answer, size_t count);

// "a, b, c and 4 more", in the arena.
const char *answer_list(Answer *answer, const GPtrArray *names);

// hosts.c: who reported, who is missing, and the view HOSTS.
void answer_hosts(Answer *answer, int64_t now_ns);

// profiles.c: the views ROWS, STACKS, CALLERS and CALLEES.
bool answer_profiles(Answer *answer, GError **error);

// counters.c: the view COUNTERS.
bool answer_counters(Answer *answer, GError **error);

// histograms.c: the view HISTOGRAMS.
bool answer_histograms(Answer *answer, GError **error);

// captures.c: the view CAPTURES, which needs no catalogue or slice; the error for an unknown one.
bool answer_captures(Answer *answer, GError **error);
bool answer_fail_no_capture(Answer *answer, GError **error);

// no_data.c: these find out why there is nothing to show, set the error and are false.
bool answer_fail_no_batches(Answer *answer, GError **error);
bool answer_fail_no_samples(Answer *answer, GError **error);
bool answer_fail_no_histogram(Answer *answer, const char *glob, GError **error);
bool answer_fail_no_values(Answer *answer, GError **error);
