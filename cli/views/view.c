#include "cli/views/view.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "cli/terminal/output.h"
#include "query/reply/wording.h"

enum {
    OPTION_TOP = OPTION_LONG_ONLY,
    OPTION_JSON,
    OPTION_CSV,
};

static const struct argp_option table_flags[] = {
    {"top", OPTION_TOP, "N", 0, "Show only the first N rows"},
    {"json", OPTION_JSON, NULL, 0, "Print JSON"},
    {"csv", OPTION_CSV, NULL, 0, "Print CSV"},
    {0},
};

View view_empty(void)
{
    return view_start(PFLEET__VIEW__ROWS, NULL);
}

View view_start(Pfleet__View kind, const char *keys)
{
    View view = {.selection = selection_start(arena_new(), kind)};

    if (keys != NULL) {
        selection_set_keys(&view.selection, keys, NULL);
    }
    return view;
}

void view_clear(View *view)
{
    arena_free(view->selection.arena);
}

static bool set_table_option(void *target, int key, const char *value, GError **error)
{
    View *view = target;
    OutputFormat format = key == OPTION_JSON ? FORMAT_JSON : FORMAT_CSV;

    if (key == OPTION_TOP) {
        return view_set_top(&view->selection, value, error);
    }
    if (view->format != FORMAT_TEXT && view->format != format) {
        return fail(error, ERROR_USAGE, "choose one of --json and --csv");
    }
    view->format = format;
    return true;
}

OptionGroup view_table_options(View *view)
{
    return (OptionGroup){"Output:", table_flags, set_table_option, view};
}

bool view_parse_flags(View *view, const Usage *usage, const OptionGroup *own, int argc, char **argv,
                      GStrv *arguments, GError **error)
{
    OptionGroup shared[] = {source_options(&view->source), selection_options(&view->selection)};
    g_autoptr(GArray) groups = g_array_new(true, true, sizeof(OptionGroup));

    for (; own->flags != NULL; own++) {
        g_array_append_val(groups, *own);
    }
    g_array_append_vals(groups, shared, G_N_ELEMENTS(shared));
    return options_parse(usage, (const void *)groups->data, argc, argv, arguments, error) &&
           view_check_parameters_apply(view->selection.query, error);
}

bool view_parse(View *view, const Usage *usage, const OptionGroup *own, int argc, char **argv,
                GError **error)
{
    g_auto(GStrv) arguments = NULL;

    return view_parse_flags(view, usage, own, argc, argv, &arguments, error) &&
           selection_finish(&view->selection, arguments, error);
}

bool view_names_source(const View *view)
{
    const Pfleet__Query *query = view->selection.query;

    for (size_t i = 0; i < query->n_selectors; i++) {
        if (strcmp(query->selectors[i]->key, "host") == 0) {
            return true;
        }
    }
    return view->source.input != NULL || view->source.key != NULL || view->source.server != NULL ||
           view->selection.names_capture;
}

bool view_ask(View *view, QueryResult *result, GError **error)
{
    g_autoptr(Source) source = source_open(&view->source, error);

    return source != NULL && view_ask_source(view, source, result, error);
}

bool view_ask_source(View *view, Source *source, QueryResult *result, GError **error)
{
    Arena *arena = view->selection.arena;

    result->source = arena_strdup(arena, source_name(source));
    result->reply = source_query(source, view->selection.query, arena, error);
    if (result->reply == NULL) {
        return false;
    }
    view_log_notices(view, result);
    return true;
}

void view_log_notices(const View *view, const QueryResult *result)
{
    for (size_t i = 0; i < result->reply->n_notices; i++) {
        log_line("%s", result->reply->notices[i]);
    }
    if (view->format == FORMAT_CSV) {
        view_warn_of_silence(result);
    }
}

void view_warn_of_silence(const QueryResult *result)
{
    if (result->reply->n_missing_hosts > 0) {
        g_autofree char *hosts = reply_describe_hosts(result->reply, NULL);
        log_line("hosts: %s", hosts);
    }
}

bool view_draw(const char *path, const QueryResult *result, Drawing *draw, const char *summary,
               GError **error)
{
    if (strcmp(path, "-") == 0) {
        draw(stdout, result);
        return true;
    }
    g_autoptr(FILE) file = output_create(path, result->source, error);
    if (file == NULL) {
        return false;
    }
    draw(file, result);
    if (!output_flush(file, path, error)) {
        return false;
    }
    log_line("wrote %s; %s", path, summary);
    view_warn_of_silence(result);
    return true;
}
