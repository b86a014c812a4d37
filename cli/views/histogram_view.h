// What the verbs that show histograms have in common.
#pragma once

#include "cli/views/view.h"

// Selects the histogram of a SPEC, however it is spaced, or those that match a glob. NULL selects
// all. Call it after parsing the flags.
bool histogram_view_select(View *view, const char *spec, GError **error);

// Parses a command line whose one argument, if any, is a SPEC, and selects that.
bool histogram_view_parse(View *view, const Usage *usage, const OptionGroup *own, int argc,
                          char **argv, GError **error);

// Fails unless the result has exactly one histogram, and that has values.
bool histogram_view_check_single(const QueryResult *result, GError **error);
