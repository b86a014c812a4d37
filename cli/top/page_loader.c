#include "cli/top/page_loader.h"

#include "base/clock.h"
#include "base/error.h"
#include "query/reply/reply_check.h"

// How long keys may wait while new batches are stored. The query's process stores the rest.
#define STORING_NS (100 * NS_PER_MS)

typedef struct {
    const PageLoader *loader;
    const TopPage *page;
} PageQuery;

static Pfleet__Moment *moment_new(Arena *arena, int64_t moment_ns)
{
    Pfleet__Moment *moment = MESSAGE_NEW(arena, moment);

    moment->ns = moment_ns;
    return moment;
}

// A file or a capture may be of any age, but a fleet that has fallen silent must not look alive.
static bool find_end(Source *source, char *capture, Arena *arena, int64_t *end_ns, GError **error)
{
    Pfleet__Query hosts = PFLEET__QUERY__INIT;

    if (!source_is_file(source) && capture[0] == '\0') {
        *end_ns = clock_wall_ns();
        return true;
    }
    hosts.view = PFLEET__VIEW__HOSTS;
    hosts.capture = capture;
    const Pfleet__Reply *reply = source_query(source, &hosts, arena, error);
    *end_ns = reply != NULL ? reply->until_ns : 0;
    return reply != NULL;
}

static Pfleet__Reply *query_source(const PageLoader *loader, Pfleet__Query *query, Arena *arena,
                                   GError **error)
{
    g_autoptr(Source) source = source_open(&loader->view->source, error);
    int64_t end_ns = query->until != NULL ? query->until->ns : loader->until_ns;

    if (source == NULL ||
        (end_ns == 0 && !find_end(source, query->capture, arena, &end_ns, error))) {
        return NULL;
    }
    query->until = moment_new(arena, end_ns);
    query->since = query->since ?: moment_new(arena, end_ns - loader->window_ns);
    return source_query(source, query, arena, error);
}

// This runs in a forked process, so it may change the user's selection.
static bool run_query(void *context, int output_fd, GError **error)
{
    const PageQuery *job = context;
    const PageLoader *loader = job->loader;
    Selection *selection = &loader->view->selection;

    page_complete_query(job->page, selection);
    Pfleet__Reply *reply =
        loader->local != NULL
            ? history_query(local_collector_history(loader->local), selection->query,
                            loader->window_ns, selection->arena, error)
            : query_source(loader, selection->query, selection->arena, error);
    if (reply == NULL) {
        return false;
    }
    row_list_trim_reply(reply, job->page->filter->str);
    return subprocess_send(output_fd, message_pack(&reply->base), error);
}

// A process may take a moment to stop its query on the aggregator. Keys must not wait for that, so
// it is collected on a later call.
static void abandon(PageLoader *loader)
{
    GSList *processes = g_steal_pointer(&loader->abandoned);

    if (loader->process != NULL) {
        processes = g_slist_prepend(processes, g_steal_pointer(&loader->process));
    }
    for (; processes != NULL; processes = g_slist_delete_link(processes, processes)) {
        if (subprocess_abandon(processes->data)) {
            subprocess_free(processes->data);
        } else {
            loader->abandoned = g_slist_prepend(loader->abandoned, processes->data);
        }
    }
}

void page_loader_clear(PageLoader *loader)
{
    abandon(loader);
    g_clear_slist(&loader->abandoned, (GDestroyNotify)subprocess_free);
}

bool page_loader_start(PageLoader *loader, const TopPage *page, GError **error)
{
    abandon(loader);
    if (loader->local != NULL &&
        !history_prepare(local_collector_history(loader->local), loader->window_ns,
                         clock_monotonic_ns() + STORING_NS, error)) {
        return false;
    }
    loader->process = subprocess_start(run_query, &(PageQuery){loader, page}, error);
    return loader->process != NULL;
}

int page_loader_fd(const PageLoader *loader)
{
    return subprocess_fd(loader->process);
}

static bool take_reply(TopPage *page, GBytes *packed, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Reply *reply =
        message_unpack(arena, &pfleet__reply__descriptor, g_bytes_get_data(packed, NULL),
                       g_bytes_get_size(packed), error);

    if (reply == NULL || !reply_check(reply, arena, error)) {
        return false;
    }
    if (reply->n_profiles == 0) {
        return fail(error, ERROR_NO_DATA, "there are no samples");
    }
    page_set_reply(page, g_steal_pointer(&arena), reply);
    return true;
}

bool page_loader_receive(PageLoader *loader, TopPage *page)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    GError *error = NULL;

    if (subprocess_receive(loader->process, results, &error) && results->len == 0) {
        return false;
    }
    if (error != NULL || !take_reply(page, results->pdata[0], &error)) {
        if (error_is(error, ERROR_NO_DATA)) {
            page_set_reply(page, NULL, NULL);
        }
        g_clear_error(&page->failure);
        page->failure = error;
    }
    abandon(loader);
    return true;
}
