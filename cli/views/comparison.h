// The two sides of a comparison as a command line names them: OLD.db NEW.db, the selectors against
// their --base- twins, or --at TIME. The base inherits every selector whose twin is not given.
//
// Put comparison_options() among the groups of view_parse_flags(), then call comparison_finish().
#pragma once

#include "cli/views/view.h"
#include "query/compare/sides.h"

typedef struct {
    View *view; // the new side; all that is allocated here lives in its arena
    Selection twins;
    Pfleet__Moment *at;
    int64_t window_ns;
    const char *base_input;
    bool is_asked; // whether the command line names two sides
    bool has_gate; // whether growth can fail the command, which takes further queries
} Comparison;

Comparison comparison_start(View *view);
OptionGroup comparison_options(Comparison *comparison);

// In place of selection_finish(), with the words that were not flags: none, or the two files.
bool comparison_finish(Comparison *comparison, char *const *arguments, GError **error);

// Asks both sides the view's query as it is now, and logs the notices. Fails unless some profile of
// the new side has a counterpart; in a view of trees, that is its only one.
bool comparison_ask(const Comparison *comparison, Sides *sides, GError **error);
