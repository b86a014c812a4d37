// The rules by which the named parameters of report, stat, hosts and flame become a Query. The
// command line and the web API both follow them, so the two cannot disagree.
//
// Start a request, apply the parameters to its options and to those of its selection, and finish
// it. The comparing views have their rules in comparison_selection.h.
#pragma once

#include "client/selection.h"
#include "query/reply/profile.h"

// A view's defaults and its own parameters.
typedef struct ViewRules ViewRules;

extern const ViewRules report_rules;
extern const ViewRules stat_rules;
extern const ViewRules hosts_rules;
extern const ViewRules flame_rules;

// The query is the selection's. The other fields say how to show its reply.
typedef struct {
    const ViewRules *rules;
    Selection *selection;
    ProfileStyle style;
    bool is_sorted;   // "sort" was given
    bool is_reversed; // of a flame graph
} ViewRequest;

// Gives the selection's query the view's defaults.
ViewRequest view_request_start(const ViewRules *rules, Selection *selection);

OptionGroup view_request_options(ViewRequest *request);

// Completes the query once all parameters have been applied. Fails with ERROR_USAGE.
bool view_request_finish(ViewRequest *request, GError **error);

// The parameter "top", which every view with rows takes.
bool view_set_top(Selection *selection, const char *value, GError **error);

// Fails with ERROR_USAGE if a parameter would have no effect on the query's view, because the user
// would otherwise believe that it had worked.
bool view_check_parameters_apply(const Pfleet__Query *query, GError **error);
