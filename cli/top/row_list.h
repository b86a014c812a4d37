// The lines of a reply that `top` shows: one event's rows or tree, less what a filter hides.
#pragma once

#include "query/reply/tree_walk.h"

enum {
    ROW_LIST_LINES_MAX = 1000
};

typedef struct {
    const Pfleet__Row *row; // NULL in a tree
    Branch branch;          // in a tree
    const char *indent;     // in a tree
    double percent;         // of the amount that ranks it
    guint identity;         // a hash that finds the same line in the next reply
} ListLine;

// It points into the reply.
typedef struct {
    const Pfleet__Reply *reply;
    const Pfleet__Profile *profile;
    bool children;
    GArray *lines; // of ListLine
    GStringChunk *indents;
} RowList;

// Lists the event, or the first if the reply lacks it. A filter is text to find, in any case.
RowList *row_list_new(const Pfleet__Reply *reply, const char *event, const char *filter,
                      bool children);
void row_list_free(RowList *list);

// NULL if there is no such line, or no list.
const ListLine *row_list_line(const RowList *list, size_t index);

// Printable text of about that width: the headings, then each line.
GStrv row_list_format(const RowList *list, size_t width);

// How many columns of that text hold the first percentage and its bar.
int row_list_overhead_width(size_t width);

// Drops the rows that no list with this filter would show.
void row_list_trim_reply(Pfleet__Reply *reply, const char *filter);
