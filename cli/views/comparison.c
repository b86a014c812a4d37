#include "cli/views/comparison.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "store/store.h"

#define WINDOW_DEFAULT_NS (15 * NS_PER_MINUTE)

enum {
    OPTION_AT = OPTION_LONG_ONLY,
    OPTION_WINDOW,
    OPTION_TWINS = 1024, // plus the selector's own key
};

static const struct argp_option own_flags[] = {
    {"at", OPTION_AT, "TIME", 0, "Compare the time after this with the time before"},
    {"window", OPTION_WINDOW, "DURATION", 0, "How much on each side of --at (default: 15m)"},
    {"    --base-SELECTOR=VALUE", 0, NULL, OPTION_DOC | OPTION_NO_USAGE,
     "Select the base otherwise: --base-host, --base-since, and so on for every selector"},
};

Comparison comparison_start(View *view)
{
    Comparison comparison = {view, selection_start(view->selection.arena, PFLEET__VIEW__ROWS)};

    comparison.twins.now_ns = view->selection.now_ns;
    comparison.twins.flag_prefix = "base-";
    return comparison;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Comparison *comparison = target;
    Selection *twins = &comparison->twins;

    if (key == OPTION_WINDOW) {
        return duration_parse(value, &comparison->window_ns, error) &&
               (comparison->window_ns > 0 ||
                fail(error, ERROR_USAGE, "a window cannot be empty\nhint: try 15m"));
    }
    comparison->is_asked = true;
    if (key == OPTION_AT) {
        comparison->at = MESSAGE_NEW(twins->arena, moment);
        comparison->at->is_relative = moment_is_relative(value);
        return moment_parse(value, twins->now_ns, &comparison->at->ns, error);
    }
    return selection_options(twins).set(twins, key - OPTION_TWINS, value, error);
}

OptionGroup comparison_options(Comparison *comparison)
{
    Arena *arena = comparison->twins.arena;
    g_autoptr(GArray) flags = g_array_new(true, true, sizeof(struct argp_option));

    g_array_append_vals(flags, own_flags, G_N_ELEMENTS(own_flags));
    for (const struct argp_option *flag = selection_options(&comparison->twins).flags;
         flag->name != NULL; flag++) {
        struct argp_option twin = {arena_printf(arena, "base-%s", flag->name),
                                   OPTION_TWINS + flag->key, flag->arg, OPTION_HIDDEN};
        if (!(flag->flags & OPTION_ALIAS)) {
            g_array_append_val(flags, twin);
        }
    }
    size_t size = (flags->len + 1) * sizeof(struct argp_option);
    return (OptionGroup){"What to compare with (or name two files):",
                         memcpy(arena_alloc(arena, size), flags->data, size), set_option,
                         comparison};
}

static bool take_files(Comparison *comparison, char *const *files, GError **error)
{
    View *view = comparison->view;

    if (view->source.input != NULL || view->source.key != NULL) {
        return fail(error, ERROR_USAGE,
                    "two files are compared, so there is no use for -i or --key\n"
                    "hint: to compare parts of one source, use --at or the --base- selectors");
    }
    comparison->base_input = arena_strdup(view->selection.arena, files[0]);
    view->source.input = arena_strdup(view->selection.arena, files[1]);
    comparison->is_asked = true;
    return true;
}

static void set_range_near(Selection *selection, const Pfleet__Moment *at, int64_t since_ns,
                           int64_t until_ns)
{
    selection_set_range(selection, since_ns, until_ns);
    selection->query->since->is_relative = selection->query->until->is_relative = at->is_relative;
}

static bool split_at(Comparison *comparison, GError **error)
{
    Pfleet__Query *before = comparison->twins.query;
    Pfleet__Query *after = comparison->view->selection.query;
    int64_t at_ns = MAX(comparison->at->ns, 0);
    int64_t window_ns = comparison->window_ns ?: WINDOW_DEFAULT_NS;

    if (before->since || before->until || after->since || after->until) {
        return fail(error, ERROR_USAGE,
                    "--at sets both ranges, so it cannot go with --since, --until or their twins\n"
                    "hint: set their length with --window");
    }
    set_range_near(&comparison->twins, comparison->at, at_ns - window_ns, at_ns);
    set_range_near(&comparison->view->selection, comparison->at, at_ns,
                   at_ns + MIN(window_ns, INT64_MAX - at_ns));
    return true;
}

// The shell can only have made a pattern into names of files, and hardly into those of databases.
static bool is_other_file(const char *path)
{
    g_autoptr(Store) store = store_open(path, STORE_READ, NULL);

    return store == NULL && g_file_test(path, G_FILE_TEST_EXISTS);
}

bool comparison_finish(Comparison *comparison, char *const *arguments, GError **error)
{
    const Selection *selection = &comparison->view->selection;
    const Selection *twins = &comparison->twins;
    bool is_expanded = (selection_names_file(selection) || selection_names_file(twins)) &&
                       arguments[0] != NULL && is_other_file(arguments[0]);
    size_t count = is_expanded ? 0 : g_strv_length((char **)arguments);

    if (count != 0 && count != 2) {
        return fail(error, ERROR_USAGE,
                    "unexpected argument '%s'\nhint: name two files to compare, OLD.db NEW.db, or "
                    "one with -i FILE; and quote patterns: --host 'web*'",
                    arguments[count - 1]);
    }
    if (comparison->window_ns > 0 && comparison->at == NULL) {
        return fail(error, ERROR_USAGE, "--window needs --at\nhint: add --at TIME");
    }
    char *const *stray = arguments + count;
    char *const none[] = {NULL};
    return selection_finish(twins, selection_names_file(twins) ? stray : none, error) &&
           selection_finish(selection, stray, error) &&
           (count == 0 || take_files(comparison, arguments, error)) &&
           (comparison->at == NULL || split_at(comparison, error));
}
