#include "cli/views/comparison.h"

#include "base/error.h"
#include "base/log.h"
#include "query/reply/diff_result.h"

ComparisonView comparison_view_start(View *view)
{
    return (ComparisonView){view, comparison_selection_start(&view->selection)};
}

static bool take_files(ComparisonView *comparison, char *const *files, GError **error)
{
    View *view = comparison->view;

    if (view->source.input != NULL || view->source.key != NULL) {
        return fail(error, ERROR_USAGE,
                    "two files are compared, so there is no use for -i or --key\n"
                    "hint: to compare parts of one source, use --at or the --base- selectors");
    }
    comparison->base_input = arena_strdup(view->selection.arena, files[0]);
    view->source.input = arena_strdup(view->selection.arena, files[1]);
    comparison->sides.names_base = true;
    return true;
}

// A pattern that the shell has expanded gives the names of files, but hardly those of databases.
static bool is_other_file(const char *path)
{
    g_autoptr(Store) store = store_open(path, STORE_READ, NULL);

    return store == NULL && g_file_test(path, G_FILE_TEST_EXISTS);
}

bool comparison_view_finish(ComparisonView *comparison, char *const *arguments, GError **error)
{
    const Selection *selection = &comparison->view->selection;
    const Selection *base = &comparison->sides.base;
    bool is_expanded = (selection_names_file(selection) || selection_names_file(base)) &&
                       arguments[0] != NULL && is_other_file(arguments[0]);
    size_t count = is_expanded ? 0 : g_strv_length((char **)arguments);

    if (count != 0 && count != 2) {
        return fail(error, ERROR_USAGE,
                    "unexpected argument '%s'\nhint: name two files to compare, OLD.db NEW.db, or "
                    "one with -i FILE; and quote patterns: --host 'web*'",
                    arguments[count - 1]);
    }
    char *const *stray = arguments + count;
    char *const none[] = {NULL};
    return selection_finish(base, selection_names_file(base) ? stray : none, error) &&
           selection_finish(selection, stray, error) &&
           (count == 0 || take_files(comparison, arguments, error)) &&
           comparison_selection_finish(&comparison->sides, error);
}

static Pfleet__Reply *ask(const ComparisonView *comparison, Source *source, GError **error)
{
    const Selection *selection = &comparison->view->selection;

    if (comparison->base_input == NULL) {
        return source_query(source, selection->query, selection->arena, error);
    }
    g_autoptr(Source) base = source_open(&(SourceOptions){.input = comparison->base_input}, error);
    if (base == NULL) {
        g_prefix_error(error, "in the base: ");
        return NULL;
    }
    return source_compare(source, base, selection->query, selection->arena, error);
}

static void log_notices(const Pfleet__Reply *reply, const Pfleet__Reply *base)
{
    for (size_t i = 0; i < base->n_notices; i++) {
        if (!reply_has_notice(reply, base->notices[i])) {
            log_line("in the base: %s", base->notices[i]);
        }
    }
    for (size_t i = 0; i < reply->n_notices; i++) {
        log_line("%s", reply->notices[i]);
    }
}

bool comparison_view_ask(const ComparisonView *comparison, QueryResult *result, QueryResult *base,
                         GError **error)
{
    Arena *arena = comparison->view->selection.arena;
    g_autoptr(Source) source = source_open(&comparison->view->source, error);
    Pfleet__Reply *reply = source != NULL ? ask(comparison, source, error) : NULL;

    if (reply == NULL) {
        return false;
    }
    *result = (QueryResult){arena_strdup(arena, source_name(source)), reply};
    *base = (QueryResult){comparison->base_input ?: result->source, MESSAGE_NEW(arena, reply)};
    *base->reply = diff_base_as_reply(reply);
    log_notices(reply, base->reply);
    return true;
}
