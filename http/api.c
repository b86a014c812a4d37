#include "http/api.h"

#include "client/comparison_selection.h"
#include "client/view_request.h"
#include "formats/json/call_trees.h"
#include "formats/json/counters.h"
#include "formats/json/diff.h"
#include "formats/json/flame.h"
#include "formats/json/hosts.h"
#include "formats/json/outliers.h"
#include "formats/json/profiles.h"
#include "model/sort_key.h"
#include "query/compare/comparison.h"

static bool set_top(void *selection, int key, const char *value, GError **error)
{
    return view_set_top(selection, value, error);
}

static OptionGroup top_option(Selection *selection)
{
    static const struct argp_option flags[] = {{"top", OPTION_LONG_ONLY, "N"}, {0}};

    return (OptionGroup){.flags = flags, .set = set_top, .target = selection};
}

// Applies the parameters to the selectors and to the view's own groups, which end with a zeroed
// one.
static bool read_parameters(const QueryCall *call, Selection *selection, const OptionGroup *own,
                            GError **error)
{
    OptionGroup groups[OPTION_GROUPS_MAX] = {selection_options(selection)};

    for (size_t i = 0; own[i].flags != NULL; i++) {
        groups[i + 1] = own[i];
    }
    return query_call_apply_parameters(call, groups, error) &&
           view_check_parameters_apply(selection->query, error) &&
           selection_check(selection, error);
}

static bool run_query(const QueryCall *call, const Selection *selection, QueryResult *result,
                      GError **error)
{
    g_autoptr(Source) source = call->open_source(call->opener_context, error);

    if (source == NULL) {
        return false;
    }
    result->source = arena_strdup(call->arena, source_name(source));
    result->reply = source_query(source, selection->query, call->arena, error);
    return result->reply != NULL;
}

// For the views that take only their own parameters, the selectors and "top".
static bool run_table_view(const QueryCall *call, ViewRequest *request, QueryResult *result,
                           GError **error)
{
    OptionGroup groups[] = {view_request_options(request), top_option(request->selection), {0}};

    return read_parameters(call, request->selection, groups, error) &&
           view_request_finish(request, error) &&
           run_query(call, request->selection, result, error);
}

bool api_report(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__ROWS);
    ViewRequest request = view_request_start(&report_rules, &selection);
    QueryResult result;

    if (!run_table_view(call, &request, &result, error)) {
        return false;
    }
    if (selection.query->view == PFLEET__VIEW__ROWS) {
        json_write_profiles(call->body, &result, &request.style);
    } else {
        json_write_call_trees(call->body, &result, &request.style, selection.query->view);
    }
    return true;
}

bool api_stat(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__COUNTERS);
    ViewRequest request = view_request_start(&stat_rules, &selection);
    QueryResult result;

    if (!run_table_view(call, &request, &result, error)) {
        return false;
    }
    json_write_counters(call->body, &result);
    return true;
}

bool api_hosts(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__HOSTS);
    ViewRequest request = view_request_start(&hosts_rules, &selection);
    QueryResult result;

    if (!run_table_view(call, &request, &result, error)) {
        return false;
    }
    json_write_hosts(call->body, &result, selection.query->top);
    return true;
}

bool api_flame(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__STACKS);
    ViewRequest request = view_request_start(&flame_rules, &selection);
    ComparisonSelection sides = comparison_selection_start(&selection);
    OptionGroup groups[] = {
        view_request_options(&request), comparison_selection_options(&sides), {0}};
    QueryResult result;
    FlameInput input;

    if (!read_parameters(call, &selection, groups, error) ||
        !comparison_selection_finish(&sides, error) ||
        !run_query(call, &selection, &result, error) ||
        !flame_input_of_result(&result, result.source, call->arena, &input, error)) {
        return false;
    }
    input.is_reversed = request.is_reversed;

    g_auto(Flame) flame = flame_merge(&input);
    json_write_flame(call->body, &flame);
    return true;
}

bool api_diff(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__DIFF);
    ComparisonSelection sides = comparison_selection_start(&selection);
    OptionGroup groups[] = {
        diff_request_start(&selection),
        comparison_selection_options(&sides),
        top_option(&selection),
        {0},
    };
    QueryResult result;

    if (!read_parameters(call, &selection, groups, error) ||
        !comparison_selection_finish(&sides, error) ||
        !run_query(call, &selection, &result, error)) {
        return false;
    }
    json_write_diff(call->body, &result, result.source);
    return true;
}

bool api_outliers(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__OUTLIERS);
    OptionGroup groups[] = {outliers_request_start(&selection), top_option(&selection), {0}};
    QueryResult result;

    if (!read_parameters(call, &selection, groups, error) ||
        !comparison_check_query(selection.query, error) ||
        !run_query(call, &selection, &result, error)) {
        return false;
    }
    json_write_outliers(call->body, &result);
    return true;
}

static const char *scope_name(KeyScope scope)
{
    return scope == SCOPE_BATCH ? "host" : scope == SCOPE_TASK ? "process" : "code";
}

json_t *api_describe_keys(void)
{
    json_t *keys = json_array();

    for (const SortKey *key = sort_keys; key->name != NULL; key++) {
        g_autofree char *selector =
            key->selector.help != NULL ? selector_flag_name(key->name) : NULL;

        json_array_append_new(keys, json_pack("{ss ss ss ss?}", "name", key->name, "heading",
                                              key->heading, "scope", scope_name(key->scope),
                                              "selector", selector));
    }
    return keys;
}
