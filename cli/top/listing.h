// The lines of a reply that `top` shows: one event's rows or tree, less what a filter hides.
#pragma once

#include "query/reply/tree_walk.h"

enum {
    LISTING_LINES_MAX = 1000
};

typedef struct {
    const Pfleet__Row *row; // NULL in a tree
    Branch branch;          // in a tree
    const char *indent;     // in a tree
    double percent;         // of what ranks it
    guint identity;         // the same in the next reply
} Line;

// It points into the reply.
typedef struct {
    const Pfleet__Reply *reply;
    const Pfleet__Profile *profile;
    bool children;
    GArray *lines; // of Line
    GStringChunk *indents;
} Listing;

// Of the event if the reply has it, else of the first. A filter is text to find, in any case.
Listing *listing_new(const Pfleet__Reply *reply, const char *event, const char *filter,
                     bool children);
void listing_free(Listing *listing);

// NULL if there is no such line, or no listing.
const Line *listing_line(const Listing *listing, size_t index);

// Printable text of about that width: the headings, then each line.
GStrv listing_format(const Listing *listing, size_t width);

// How many columns of that text hold the first percentage and its bar.
int listing_overhead_width(size_t width);

// Drops the rows that no listing with this filter would show.
void listing_trim_reply(Pfleet__Reply *reply, const char *filter);
