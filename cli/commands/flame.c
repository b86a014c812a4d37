#include "cli/charts/flame.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/comparison.h"
#include "formats/json/flame.h"
#include "query/reply/wording.h"

typedef struct {
    const char *path; // NULL if none was given
    bool is_json;
} FlameOptions;

typedef void FlameRenderer(FILE *file, const Flame *flame);

#define PATH_DEFAULT "flame.html"

enum {
    OPTION_JSON = OPTION_LONG_ONLY
};

static const Usage usage = {
    .name = "pfleet flame",
    .arguments = "[OLD.db NEW.db]",
    .about = "Draw one event's stacks as a flame graph, or the difference between two sets.\v"
             "Examples:\n"
             "  pfleet flame --host 'web*' --since 15m -o web.html\n"
             "  pfleet flame --reverse --root none -o hot.svg\n"
             "  pfleet flame --host web1 --base-host web2\n"
             "  pfleet flame --at 14:30 -o deploy.html",
};

static const struct argp_option flags[] = {
    {"output", 'o', "FILE", 0, "FILE.html, FILE.svg, or - (default: " PATH_DEFAULT ")"},
    {"json", OPTION_JSON, NULL, 0, "Print the tree as JSON"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    FlameOptions *options = target;

    if (key == 'o') {
        options->path = value;
    } else {
        options->is_json = true;
    }
    return true;
}

static FlameRenderer *choose_renderer(const FlameOptions *options, GError **error)
{
    const char *suffix = strrchr(options->path, '.') ?: "";

    if (options->is_json) {
        return json_write_flame;
    }
    if (g_ascii_strcasecmp(suffix, ".svg") == 0) {
        return render_flame_svg;
    }
    if (g_ascii_strcasecmp(suffix, ".html") == 0 || strcmp(options->path, "-") == 0) {
        return render_flame_html;
    }
    error_set(error, ERROR_USAGE,
              "cannot tell the format of '%s'\nhint: end the name in .html or .svg", options->path);
    return NULL;
}

static bool query_stacks(const ComparisonView *comparison, FlameInput *input, GError **error)
{
    View *view = comparison->view;
    QueryResult result;
    QueryResult base = {0};
    bool has_result = comparison->sides.names_base
                          ? comparison_view_ask(comparison, &result, &base, error)
                          : view_ask(view, &result, error);

    return has_result &&
           flame_input_of_result(&result, base.source, view->selection.arena, input, error);
}

static bool write_file(const char *path, FlameRenderer *render, const Flame *flame, GError **error)
{
    const FlameSide *side = &flame->input.sides[FLAME_NEW];
    const char *base_source = flame->input.sides[FLAME_BASE].result.source;

    if (base_source != NULL && !output_check_not_source(path, base_source, error)) {
        return false;
    }
    g_autoptr(FILE) file = output_create(path, side->result.source, error);
    if (file == NULL) {
        return false;
    }
    render(file, flame);
    if (!output_flush(file, path, error)) {
        return false;
    }
    g_autofree char *summary = profile_describe(side->profile);
    log_line("wrote %s; samples: %s", path, summary);
    view_warn_of_silence(&side->result);
    return true;
}

bool command_flame(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_empty();
    ViewRequest request = view_request_start(&flame_rules, &view.selection);
    g_auto(GStrv) arguments = NULL;
    FlameOptions options = {0};
    ComparisonView comparison = comparison_view_start(&view);
    OptionGroup groups[] = {
        view_request_options(&request),
        comparison_selection_options(&comparison.sides),
        {"Output:", flags, set_option, &options},
        {0},
    };

    if (!view_parse_flags(&view, &usage, groups, argc, argv, &arguments, error) ||
        !comparison_view_finish(&comparison, arguments, error)) {
        return false;
    }
    options.path = options.path ?: (options.is_json ? "-" : PATH_DEFAULT);
    FlameRenderer *render = choose_renderer(&options, error);
    FlameInput input;

    if (render == NULL || !query_stacks(&comparison, &input, error)) {
        return false;
    }
    input.is_reversed = request.is_reversed;

    g_auto(Flame) flame = flame_merge(&input);
    if (strcmp(options.path, "-") != 0) {
        return write_file(options.path, render, &flame, error);
    }
    render(stdout, &flame);
    return true;
}
