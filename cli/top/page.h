// One level of `top`: what it asks, the last answer, and where the cursor is.
#pragma once

#include "cli/top/listing.h"
#include "client/selection.h"

typedef struct Page Page;

struct Page {
    Page *parent; // what it was opened from; NULL for the first
    Arena *arena;
    const char *title;

    // What it asks, on top of what its ancestors select.
    const char *keys;     // a comma list; NULL for a tree of callers
    bool children;        // its rows count what they call
    GPtrArray *selected;  // key, name, key, name and so on
    const char *function; // the one that this page or an ancestor is about, or NULL
    const char *focus;    // a function that the stacks must hold, or NULL
    GString *filter;

    Arena *reply_arena;
    Pfleet__Reply *reply; // NULL until there is one, and while there is no data
    GError *failure;      // of the last query
    Listing *listing;     // of the reply, or NULL
    size_t cursor;
    size_t first_shown;
};

Page *page_new(const char *keys, bool children);

// Gives the parent.
Page *page_close(Page *page);

// The page behind the row under the cursor: a function's callers, a caller's hosts, or else what
// makes up the row. NULL if there is nothing finer. `has_focus` is whether the user gave --focus.
Page *page_open_row(Page *page, bool has_focus);

// The same, straight to the hosts.
Page *page_open_hosts(Page *page, bool has_focus);

// Adds what the page asks to the user's selection.
void page_complete_query(const Page *page, Selection *selection);

// Takes the arena and the reply in it, or NULL twice to forget the last.
void page_set_reply(Page *page, Arena *arena, Pfleet__Reply *reply);

// Lists the reply afresh. A cursor that has left the first row stays with its row.
void page_list(Page *page, const char *event);
