#include "client/comparison_selection.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "query/compare/comparison.h"

#define KEYS_DEFAULT "dso,sym"
#define GATE_PERCENT_MAX 1e6

enum {
    OPTION_AT = OPTION_LONG_ONLY,
    OPTION_WINDOW,
    OPTION_CHILDREN,
    OPTION_FAIL_ABOVE,
    OPTION_BASE = 1024, // plus the selector's own key
};

static const struct argp_option side_flags[] = {
    {"at", OPTION_AT, "TIME", 0, "Compare the time after this with the time before"},
    {"window", OPTION_WINDOW, "DURATION", 0, "How much on each side of --at (default: 15m)"},
    {"    --base-SELECTOR=VALUE", 0, NULL, OPTION_DOC | OPTION_NO_USAGE,
     "Select the base otherwise: --base-host, --base-since, and so on for every selector"},
};

static const struct argp_option diff_flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: " KEYS_DEFAULT ")"},
    {"children", OPTION_CHILDREN, NULL, 0, "Count functions together with what they call"},
    {"fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
     "Exit 3 if the total, or a large row, grew significantly by more"},
    {0},
};

static const struct argp_option outliers_flags[] = {
    {"sort", 's', "KEYS", 0, "Compare by these keys (default: " KEYS_DEFAULT ")"},
    {0},
};

ComparisonSelection comparison_selection_start(Selection *selection)
{
    Selection base = selection_start(selection->arena, PFLEET__VIEW__ROWS);

    base.now_ns = selection->now_ns;
    base.flag_prefix = "base-";
    return (ComparisonSelection){selection, base};
}

static bool set_window(Pfleet__Query *query, const char *value, GError **error)
{
    int64_t window_ns = 0;

    if (!duration_parse(value, &window_ns, error)) {
        return false;
    }
    query->window_ns = (uint64_t)window_ns;
    return window_ns > 0 || fail(error, ERROR_USAGE, "a window cannot be empty\nhint: try 15m");
}

static bool set_side_option(void *target, int key, const char *value, GError **error)
{
    ComparisonSelection *comparison = target;
    Selection *base = &comparison->base;
    Pfleet__Query *query = comparison->selection->query;

    if (key == OPTION_WINDOW) {
        return set_window(query, value, error);
    }
    comparison->names_base = true;
    if (key == OPTION_AT) {
        query->at = MESSAGE_NEW(base->arena, moment);
        query->at->is_relative = moment_is_relative(value);
        return moment_parse(value, base->now_ns, &query->at->ns, error);
    }
    return selection_options(base).set(base, key - OPTION_BASE, value, error);
}

OptionGroup comparison_selection_options(ComparisonSelection *comparison)
{
    Arena *arena = comparison->base.arena;
    g_autoptr(GArray) flags = g_array_new(true, true, sizeof(struct argp_option));

    g_array_append_vals(flags, side_flags, G_N_ELEMENTS(side_flags));
    for (const struct argp_option *flag = selection_options(&comparison->base).flags;
         flag->name != NULL; flag++) {
        struct argp_option base_flag = {arena_printf(arena, "base-%s", flag->name),
                                        OPTION_BASE + flag->key, flag->arg, OPTION_HIDDEN};
        if (!(flag->flags & OPTION_ALIAS)) {
            g_array_append_val(flags, base_flag);
        }
    }
    size_t size = (flags->len + 1) * sizeof(struct argp_option);
    return (OptionGroup){"What to compare with (or name two files):",
                         memcpy(arena_alloc(arena, size), flags->data, size), set_side_option,
                         comparison};
}

static Pfleet__BaseSelection *make_base_selection(const Selection *selection)
{
    const Pfleet__Query *query = selection->query;
    Pfleet__BaseSelection *base = MESSAGE_NEW(selection->arena, base_selection);

    base->since = query->since;
    base->until = query->until;
    base->selectors = query->selectors;
    base->n_selectors = query->n_selectors;
    base->events = query->events;
    base->n_events = query->n_events;
    base->focus = query->focus;
    base->n_focus = query->n_focus;
    base->focus_dsos = query->focus_dsos;
    base->n_focus_dsos = query->n_focus_dsos;
    base->has_capture = selection->names_capture;
    base->capture = query->capture;
    return base;
}

bool comparison_selection_finish(ComparisonSelection *comparison, GError **error)
{
    Pfleet__Query *query = comparison->selection->query;

    if (comparison->names_base) {
        query->base_selection = make_base_selection(&comparison->base);
        query->view = query->view == PFLEET__VIEW__STACKS ? PFLEET__VIEW__DIFF_STACKS : query->view;
    }
    if (!comparison_check_query(query, error)) {
        return false;
    }
    return comparison->names_base || query->view != PFLEET__VIEW__DIFF ||
           fail(error, ERROR_USAGE,
                "there is nothing to compare with\nhint: name two files, or a moment with --at "
                "TIME, or a base with --base-host, --base-since and the like");
}

static bool set_view_option(void *target, int key, const char *value, GError **error)
{
    Selection *selection = target;
    Pfleet__Query *query = selection->query;

    switch (key) {
    case OPTION_CHILDREN:
        query->children = true;
        return true;
    case OPTION_FAIL_ABOVE:
        query->gate = MESSAGE_NEW(selection->arena, gate);
        return percent_parse(value, GATE_PERCENT_MAX, &query->gate->percent, error);
    default:
        return selection_set_keys(selection, value, error);
    }
}

OptionGroup diff_request_start(Selection *selection)
{
    selection->query->view = PFLEET__VIEW__DIFF;
    selection_set_keys(selection, KEYS_DEFAULT, NULL);
    return (OptionGroup){"Diff:", diff_flags, set_view_option, selection};
}

OptionGroup outliers_request_start(Selection *selection)
{
    selection->query->view = PFLEET__VIEW__OUTLIERS;
    selection_set_keys(selection, KEYS_DEFAULT, NULL);
    return (OptionGroup){"Outliers:", outliers_flags, set_view_option, selection};
}
