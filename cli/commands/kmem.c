#include "cli/text/kmem.h"

#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/local/recording.h"
#include "cli/terminal/output.h"
#include "cli/views/view.h"

typedef struct {
    View *view;
    CollectorOptions *collecting;
} KmemOptions;

static const Usage usage = {
    .name = "pfleet kmem",
    .arguments = "[[--] COMMAND...]",
    .about = "Show the kernel's allocations by call site, bytes requested against allocated.\v"
             "With a command it records them first. Otherwise it reads what was recorded\n"
             "with -e kmem.\n"
             "\n"
             "Examples:\n"
             "  pfleet kmem --top 10 -- make\n"
             "  pfleet record -a -e kmem --for 10s && pfleet kmem --sort comm,sym\n"
             "  pfleet kmem --capture \"$(pfleet record --host 'web*' -e kmem --for 10s)\"",
    .runs_command = true,
    .redirects =
        (const Redirect[]){
            {"--caller", "call sites are what it shows; leave the flag out"},
            {"--slab", "slabs are what it shows; leave the flag out"},
            {"--page", "record -e kmem:mm_page_alloc, and see `pfleet report`"},
            {"--for", "end the line with -a -- sleep 10"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"sort", 's', "KEYS", 0, "Group by these keys (default: sym, the function that allocates)"},
    {"all-cpus", 'a', NULL, 0, "While the command runs, record the whole host"},
    {0},
};

static bool set_option(void *target, int key, const char *value, GError **error)
{
    KmemOptions *kmem = target;

    return key == 's' ? selection_set_keys(&kmem->view->selection, value, error)
                      : target_set_host(&kmem->collecting->target, error);
}

static Source *open_source(const KmemOptions *kmem, char *const *command, int *status,
                           GError **error)
{
    if (command[0] != NULL && !events_parse(kmem->collecting->sampled, "kmem", NULL, error)) {
        return NULL;
    }
    return recording_or_source(kmem->view, kmem->collecting, command, status, error);
}

// What follows the preset's own terms in an event's name: "/", or a filter or modifiers too.
static const char *variant_of(const Pfleet__Profile *profile)
{
    const char *leaf = strstr(profile->event, KMEM_LEAF);

    return leaf != NULL ? leaf + strlen(KMEM_LEAF) : "";
}

// Events with different filters could count one allocation twice, so this keeps only those like the
// first event, which has the most samples.
static void keep_first_variant(QueryResult *result, Arena *arena)
{
    Pfleet__Reply *reply = result->reply;
    size_t kept = 0;

    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (strcmp(variant_of(reply->profiles[i]), variant_of(reply->profiles[0])) == 0) {
            reply->profiles[kept++] = reply->profiles[i];
        }
    }
    if (kept < reply->n_profiles ||
        (kept > 0 && strcmp(variant_of(reply->profiles[0]), "/") != 0)) {
        log_line("%s", result_add_notice(result, arena,
                                         "these are only the allocations recorded like %s; "
                                         "`pfleet report -e kmem` shows each event",
                                         reply->profiles[0]->event));
    }
    reply->n_profiles = kept;
}

// The kernel takes a buffer for a path each time that it tells a profiler of a mapping.
static bool shows_own_allocations(const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        for (size_t j = 0; j < reply->profiles[i]->n_rows; j++) {
            const Pfleet__Row *row = reply->profiles[i]->rows[j];
            for (size_t k = 0; k < row->n_cells; k++) {
                if (g_str_has_prefix(row->cells[k], "perf_event_mmap")) {
                    return true;
                }
            }
        }
    }
    return false;
}

static bool ask(View *view, Source *source, QueryResult *result, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (view_ask_source(view, source, result, &failure)) {
        keep_first_variant(result, view->selection.arena);
        if (shows_own_allocations(result->reply)) {
            log_line("%s", result_add_notice(result, view->selection.arena,
                                             "perf_event_mmap allocates only because of the "
                                             "recording, and frees at once"));
        }
        return true;
    }
    // The query's own errors would quote globs that the user never typed.
    if (strstr(failure->message, KMEM_REQUESTED) != NULL) {
        return fail(error, ERROR_NO_DATA,
                    "no kernel allocations were recorded there and then\nhint: record some with "
                    "`pfleet record -e kmem`, or run `pfleet kmem -- COMMAND`");
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool command_kmem(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__ROWS, "sym");
    g_auto(CollectorOptions) collecting = collector_options_new(false);
    g_auto(GStrv) command = NULL;
    KmemOptions kmem = {&view, &collecting};
    OptionGroup groups[] = {
        {"Allocations:", flags, set_option, &kmem}, view_table_options(&view), {0}};
    Pfleet__Query *query = view.selection.query;
    QueryResult result;

    if (!view_parse_flags(&view, &usage, groups, argc, argv, &command, error)) {
        return false;
    }
    if (query->n_events > 0) {
        return fail(error, ERROR_USAGE,
                    "kmem chooses its own events\nhint: for others, use `pfleet report -e`");
    }
    uint32_t top = query->top;
    query->top = 0; // a row's rank is known only once the events are added up
    selection_add_events(&view.selection, "kmem");
    g_autoptr(Source) source = open_source(&kmem, command, status, error);
    if (source == NULL || !ask(&view, source, &result, error)) {
        return false;
    }
    Printer printer = output_open(view.format);
    render_kmem(&printer, &result, top);
    return output_close(&printer, error);
}
