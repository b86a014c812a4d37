// One level of `top`: its query, the last reply, and where the cursor is.
#pragma once

#include "cli/top/row_list.h"
#include "client/selection.h"

typedef struct TopPage TopPage;

struct TopPage {
    TopPage *parent; // what it was opened from; NULL for the first
    Arena *arena;
    const char *title;

    // Its query, in addition to what its ancestors select.
    const char *keys;     // a comma list; NULL for a tree of callers
    bool children;        // its rows count what they call
    GPtrArray *selected;  // key, name, key, name and so on
    const char *function; // the one that this page or an ancestor is about, or NULL
    const char *focus;    // a function that the stacks must hold, or NULL
    GString *filter;

    Arena *reply_arena;
    Pfleet__Reply *reply; // NULL until there is one, and while there is no data
    GError *failure;      // of the last query
    RowList *list;        // of the reply, or NULL
    size_t cursor;
    size_t first_shown;
};

TopPage *page_new(const char *keys, bool children);

// Frees the page, and returns its parent.
TopPage *page_close(TopPage *page);

// The page behind the row under the cursor: a function's callers, a caller's hosts, or else what
// makes up the row. NULL if there is nothing finer. `has_focus` is whether the user gave --focus.
TopPage *page_open_row(TopPage *page, bool has_focus);

// As page_open_row(), but goes straight to the row's hosts.
TopPage *page_open_hosts(TopPage *page, bool has_focus);

// Adds what the page asks to the user's selection.
void page_complete_query(const TopPage *page, Selection *selection);

// Takes ownership of the arena and the reply in it. With both NULL it forgets the last reply.
void page_set_reply(TopPage *page, Arena *arena, Pfleet__Reply *reply);

// Rebuilds the list from the reply. A cursor that has left the first row stays with its row.
void page_update_list(TopPage *page, const char *event);
