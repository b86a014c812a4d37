// The rules by which the named parameters of diff, outliers and a differential flame graph become a
// Query. The command line and the web API both follow them.
#pragma once

#include "client/selection.h"

// The two sides of a comparison. The ordinary selectors choose the new side. Each has a second form
// that starts with "base-", which takes its place in the base.
typedef struct {
    Selection *selection;
    Selection base;
    bool names_base; // a parameter says what to compare with; a caller with two files sets it too
} ComparisonSelection;

ComparisonSelection comparison_selection_start(Selection *selection);

// "at", "window", and the "base-" form of every selector.
OptionGroup comparison_selection_options(ComparisonSelection *comparison);

// Completes the query once all parameters have been applied. The view STACKS becomes DIFF_STACKS if
// a base was named, and the view DIFF must have one. Fails with ERROR_USAGE.
bool comparison_selection_finish(ComparisonSelection *comparison, GError **error);

// These two give the selection's query its view and its default keys, and return the view's own
// parameters: "sort", and for a diff "children" and "fail-above".
OptionGroup diff_request_start(Selection *selection);
OptionGroup outliers_request_start(Selection *selection);
