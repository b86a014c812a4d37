// What diff and flame add to a comparison's parameters on a command line: the two files of
// `OLD.db NEW.db`, and notices on standard error.
//
// Put comparison_selection_options() among the groups of view_parse_flags(), and then call
// comparison_view_finish().
#pragma once

#include "cli/views/view.h"
#include "client/comparison_selection.h"

typedef struct {
    View *view; // the new side; all that is allocated here lives in its arena
    ComparisonSelection sides;
    const char *base_input; // OLD.db; NULL if one source has both sides
} ComparisonView;

ComparisonView comparison_view_start(View *view);

// Takes the place of selection_finish(). `arguments` are the words that were not flags: either
// none, or the two files.
bool comparison_view_finish(ComparisonView *comparison, char *const *arguments, GError **error);

// Asks the query, and logs the notices. The reply of `result` has the diff, and that of `base` only
// describes the base. Both last as long as the view.
bool comparison_view_ask(const ComparisonView *comparison, QueryResult *result, QueryResult *base,
                         GError **error);
