#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/events.h"
#include "cli/views/view.h"
#include "collect/perf/catalog.h"

static const Usage usage = {
    .name = "pfleet list",
    .arguments = "[GLOB]",
    .about = "Show the events that this machine can open, or that a fleet collects.\v"
             "GLOB matches names, or a kind: hardware, software, cache, pmu, vendor,\n"
             "tracepoint. With -i, --key or a selector, it shows what stored data holds.\n"
             "\n"
             "Examples:\n"
             "  pfleet list '*-misses'\n"
             "  pfleet list 'sched:*'\n"
             "  pfleet list --host 'web*'",
};

// A word without wildcards is looked for anywhere in a name, as in perf.
static char *glob_for(const char *word)
{
    word = word == NULL              ? ""
           : strcmp(word, "hw") == 0 ? "hardware"
           : strcmp(word, "sw") == 0 ? "software"
                                     : word;
    return g_strdup_printf(strpbrk(word, "*?[") != NULL ? "%s" : "*%s*", word);
}

static bool list_machine(const View *view, const char *glob, GError **error)
{
    g_autoptr(GArray) entries = catalog_list(glob);
    uint32_t top = view->selection.query->top;
    guint named = entries->len;

    for (guint i = entries->len; i-- > 0;) {
        if (g_array_index(entries, CatalogEntry, i).ability < ABILITY_COUNT) {
            g_array_remove_index(entries, i);
        }
    }
    if (entries->len == 0) {
        return fail(error, ERROR_FAILED,
                    named > 0 ? "none of the events that match '%s' can be opened here\n"
                                "hint: `pfleet doctor` says why"
                              : "no event here matches '%s'\nhint: `pfleet list` shows them all",
                    glob);
    }
    if (entries->len < named) {
        log_line("%u more cannot be opened here\nhint: `pfleet doctor` says why",
                 named - entries->len);
    }
    g_array_set_size(entries, top > 0 ? MIN(top, entries->len) : entries->len);
    Printer printer = output_open(view->format);
    render_catalog(&printer, entries);
    return output_close(&printer, error);
}

// Counters and samples are two views. Data may well have only one of them.
static bool list_stored(View *view, const char *glob, GError **error)
{
    Pfleet__Query *query = view->selection.query;
    g_autoptr(Source) source = source_open(&view->source, error);
    g_autoptr(GError) failure = NULL;

    if (source == NULL) {
        return false;
    }
    uint32_t top = query->top;
    query->top = 0; // it would count hosts
    Pfleet__Reply *counted = source_query(source, query, view->selection.arena, NULL);
    query->view = PFLEET__VIEW__ROWS;
    Pfleet__Reply *sampled = source_query(source, query, view->selection.arena, &failure);
    if (counted == NULL && sampled == NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    QueryResult result = {source_name(source), counted != NULL ? counted : sampled};
    if (sampled != NULL) {
        result.reply->profiles = sampled->profiles;
        result.reply->n_profiles = sampled->n_profiles;
    }
    Printer printer = output_open(view->format);
    bool has_match = render_stored_events(&printer, &result, glob, top);
    if (!output_close(&printer, error)) {
        return false;
    }
    if (!has_match) {
        return fail(error, ERROR_NO_DATA,
                    "no stored event matches '%s'\nhint: leave it out to see them all", glob);
    }
    view_log_notices(view, &result);
    return true;
}

bool command_list(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__COUNTERS, "host");
    OptionGroup groups[] = {view_table_options(&view), {0}};
    g_auto(GStrv) arguments = NULL;

    if (!view_parse_flags(&view, &usage, groups, argc, argv, &arguments, error) ||
        !selection_finish(&view.selection, arguments + (arguments[0] != NULL), error)) {
        return false;
    }
    const Pfleet__Query *query = view.selection.query;
    g_autofree char *glob = glob_for(arguments[0]);
    bool is_stored = view_names_source(&view) ||
                     query->n_selectors + query->n_events + query->n_focus > 0 ||
                     query->since != NULL || query->until != NULL;
    return is_stored ? list_stored(&view, glob, error) : list_machine(&view, glob, error);
}
