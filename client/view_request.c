#include "client/view_request.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "model/sort_key.h"

#define MAX_STACKS_DEFAULT 100000

struct ViewRules {
    Pfleet__View view;
    const char *keys; // the default comma list, or NULL for none
    uint32_t max_stacks;
    const char *title; // in --help
    const struct argp_option *flags;
};

enum {
    OPTION_BUCKET = OPTION_LONG_ONLY,
    OPTION_CALLEES,
    OPTION_CALLERS,
    OPTION_CHILDREN,
    OPTION_MAX_STACKS,
    OPTION_NO_CHILDREN,
    OPTION_PERCENT_LIMIT,
    OPTION_REVERSE,
    OPTION_ROOT,
};

static const struct argp_option report_flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: comm,dso,sym)"},
    {"bucket", OPTION_BUCKET, "DURATION", 0, "The step of the key 'time'"},
    {"children", OPTION_CHILDREN, NULL, 0, "Rank functions together with what they call"},
    {"no-children", OPTION_NO_CHILDREN, NULL, 0, "Rank them by their own samples (the default)"},
    {"percent-limit", OPTION_PERCENT_LIMIT, "P", 0, "Leave out what is under P percent"},
    {"callers", OPTION_CALLERS, "GLOB", 0, "Show a tree of what calls this function"},
    {"callees", OPTION_CALLEES, "GLOB", 0, "Show a tree of what this function calls"},
    {0},
};

static const struct argp_option stat_flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: host)"},
    {"bucket", OPTION_BUCKET, "DURATION", 0, "The step of the key 'time'"},
    {0},
};

static const struct argp_option no_flags[] = {{0}};

static const struct argp_option flame_flags[] = {
    {"reverse", OPTION_REVERSE, NULL, 0,
     "Start from the functions that ran, and go to their callers"},
    {"root", OPTION_ROOT, "KEYS", 0, "Start stacks with these, or 'none' (default: comm)"},
    {"max-stacks", OPTION_MAX_STACKS, "N", 0,
     "Past N stacks, merge the lightest into [pruned] frames (default: " G_STRINGIFY(
         MAX_STACKS_DEFAULT) ")"},
    {0},
};

const ViewRules report_rules = {
    .view = PFLEET__VIEW__ROWS,
    .keys = "comm,dso,sym",
    .title = "Report:",
    .flags = report_flags,
};

const ViewRules stat_rules = {
    .view = PFLEET__VIEW__COUNTERS,
    .keys = "host",
    .title = "Stored counters:",
    .flags = stat_flags,
};

const ViewRules hosts_rules = {
    .view = PFLEET__VIEW__HOSTS,
    .flags = no_flags,
};

const ViewRules flame_rules = {
    .view = PFLEET__VIEW__STACKS,
    .keys = "comm",
    .max_stacks = MAX_STACKS_DEFAULT,
    .title = "Flame graph:",
    .flags = flame_flags,
};

ViewRequest view_request_start(const ViewRules *rules, Selection *selection)
{
    selection->query->view = rules->view;
    selection->query->max_stacks = rules->max_stacks;
    if (rules->keys != NULL) {
        selection_set_keys(selection, rules->keys, NULL);
    }
    return (ViewRequest){.rules = rules, .selection = selection};
}

static bool ask_for_tree(Selection *selection, Pfleet__View direction, const char *list,
                         GError **error)
{
    Pfleet__Query *query = selection->query;
    g_auto(GStrv) globs = text_split_list(list);

    if (query->view != PFLEET__VIEW__ROWS && query->view != direction) {
        return fail(error, ERROR_USAGE, "choose one of --callers and --callees");
    }
    query->view = direction;
    for (char **glob = globs; *glob != NULL; glob++) {
        MESSAGE_APPEND(selection->arena, query, function, arena_strdup(selection->arena, *glob));
    }
    return true;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    ViewRequest *request = target;
    Selection *selection = request->selection;

    switch (key) {
    case 's':
        request->is_sorted = true;
        return selection_set_keys(selection, value, error);
    case OPTION_BUCKET:
        return selection_set_bucket(selection, value, error);
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        request->style.children = key == OPTION_CHILDREN;
        return true;
    case OPTION_PERCENT_LIMIT:
        return percent_parse(value, 100, &request->style.percent_limit, error);
    case OPTION_CALLERS:
        return ask_for_tree(selection, PFLEET__VIEW__CALLERS, value, error);
    case OPTION_CALLEES:
        return ask_for_tree(selection, PFLEET__VIEW__CALLEES, value, error);
    case OPTION_MAX_STACKS:
        return selection_set_max_stacks(selection, value, error);
    case OPTION_ROOT:
        return selection_set_root(selection, value, error);
    default:
        request->is_reversed = true;
        return true;
    }
}

OptionGroup view_request_options(ViewRequest *request)
{
    return (OptionGroup){request->rules->title, request->rules->flags, set_option, request};
}

bool view_request_finish(ViewRequest *request, GError **error)
{
    Pfleet__Query *query = request->selection->query;

    request->style.top = query->top;
    if (query->view != PFLEET__VIEW__CALLERS && query->view != PFLEET__VIEW__CALLEES) {
        query->children = request->style.children;
        return true;
    }
    query->n_keys = 0;
    query->top = 0; // it limits the branches at each fork, which only the whole tree can tell
    return !request->is_sorted ||
           fail(error, ERROR_USAGE,
                "a tree of callers or callees cannot take --sort\nhint: for a table of the stacks "
                "that hold a function, use --focus GLOB");
}

bool view_set_top(Selection *selection, const char *value, GError **error)
{
    uint64_t top = 0;
    bool is_valid = number_parse(value, 1, UINT32_MAX, &top, error);

    selection->query->top = (uint32_t)top;
    return is_valid;
}

bool view_check_parameters_apply(const Pfleet__Query *query, GError **error)
{
    bool is_of_hosts = query->view == PFLEET__VIEW__HOSTS || query->view == PFLEET__VIEW__CAPTURES;
    bool selects_samples = query->n_events > 0 || query->n_focus > 0;
    bool has_time = false;

    for (size_t i = 0; i < query->n_selectors; i++) {
        SortKey key = {0};
        sort_key_parse(query->selectors[i]->key, &key, NULL);
        selects_samples |= key.scope != SCOPE_BATCH;
    }
    for (size_t i = 0; i < query->n_keys; i++) {
        has_time |= strcmp(query->keys[i], "time") == 0;
    }
    if (is_of_hosts && selects_samples) {
        return fail(error, ERROR_USAGE,
                    "only --host, --label, --kernel, --cpu-model, --capture and times select here\n"
                    "hint: the others find hosts in `pfleet report --sort host`");
    }
    return query->bucket_ns == 0 || has_time ||
           fail(error, ERROR_USAGE, "--bucket is the step of the key time\nhint: add --sort time");
}
