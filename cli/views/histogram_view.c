#include "cli/views/histogram_view.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "model/histogram.h"
#include "model/histogram_spec.h"

bool histogram_view_select(View *view, const char *text, GError **error)
{
    Selection *selection = &view->selection;

    if (selection->query->n_events > 0) {
        return fail(error, ERROR_USAGE,
                    "-e does not select histograms\nhint: write `pfleet hist SPEC`");
    }
    if (!histogram_check_query(selection->query, error)) {
        return false;
    }
    if (text == NULL) {
        return true;
    }
    bool may_be_glob = strpbrk(text, "*?") != NULL;
    g_autoptr(HistogramSpec) spec = histogram_spec_parse(text, may_be_glob ? NULL : error);

    MESSAGE_APPEND(selection->arena, selection->query, events,
                   arena_strdup(selection->arena, spec != NULL ? spec->name : text));
    return spec != NULL || may_be_glob;
}

bool histogram_view_parse(View *view, const Usage *usage, const OptionGroup *own, int argc,
                          char **argv, GError **error)
{
    g_auto(GStrv) arguments = NULL;

    if (!view_parse_flags(view, usage, own, argc, argv, &arguments, error)) {
        return false;
    }
    if (g_strv_length(arguments) > 1 && !selection_names_file(&view->selection)) {
        return fail(error, ERROR_USAGE,
                    "unexpected argument '%s'\nhint: a SPEC is one word, so quote it: "
                    "'block:block_rq_issue field=bytes'",
                    arguments[1]);
    }
    // After a glob that the shell expanded, the arguments are more likely its files than a SPEC.
    bool has_spec = arguments[0] != NULL && (!selection_names_file(&view->selection) ||
                                             !g_file_test(arguments[0], G_FILE_TEST_EXISTS));
    return selection_finish(&view->selection, arguments + has_spec, error) &&
           histogram_view_select(view, arguments[0], error);
}

bool histogram_view_check_single(const QueryResult *result, GError **error)
{
    const Pfleet__Reply *reply = result->reply;

    if (reply->n_histograms <= 1) {
        return (reply->n_histograms == 1 && reply->histograms[0]->n_rows > 0) ||
               fail(error, ERROR_NO_DATA, "there are no values\nhint: see `pfleet hist`");
    }
    g_autofree char **names = g_new(char *, reply->n_histograms);
    for (size_t i = 0; i < reply->n_histograms; i++) {
        names[i] = reply->histograms[i]->name;
    }
    g_autofree char *list = text_summary(names, reply->n_histograms, 8);
    return fail(error, ERROR_USAGE,
                "there are several histograms: %s\nhint: name one, such as '%s'", list, names[0]);
}
