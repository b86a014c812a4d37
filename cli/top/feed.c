#include "cli/top/feed.h"

#include "base/clock.h"
#include "base/error.h"
#include "query/reply/reply_check.h"

typedef struct {
    const Feed *feed;
    const Page *page;
} Job;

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

static Pfleet__Reply *ask_source(const Feed *feed, Pfleet__Query *query, Arena *arena,
                                 GError **error)
{
    g_autoptr(Source) source = source_open(&feed->view->source, error);
    int64_t end_ns = query->until != NULL ? query->until->ns : feed->until_ns;

    if (source == NULL ||
        (end_ns == 0 && !find_end(source, query->capture, arena, &end_ns, error))) {
        return NULL;
    }
    query->until = moment_new(arena, end_ns);
    query->since = query->since ?: moment_new(arena, end_ns - feed->window_ns);
    return source_query(source, query, arena, error);
}

// This is a fork, so it may do as it likes with the user's selection.
static bool answer(void *context, int output_fd, GError **error)
{
    const Job *job = context;
    const Feed *feed = job->feed;
    Selection *selection = &feed->view->selection;

    page_complete_query(job->page, selection);
    Pfleet__Reply *reply = feed->machine != NULL
                               ? history_query(machine_history(feed->machine), selection->query,
                                               feed->window_ns, selection->arena, error)
                               : ask_source(feed, selection->query, selection->arena, error);
    if (reply == NULL) {
        return false;
    }
    listing_trim_reply(reply, job->page->filter->str);
    return worker_send(output_fd, message_pack(&reply->base), error);
}

// A worker may take a moment to stop its query on the aggregator, and no key waits for that.
static void abandon(Feed *feed)
{
    GSList *workers = g_steal_pointer(&feed->abandoned);

    if (feed->worker != NULL) {
        workers = g_slist_prepend(workers, g_steal_pointer(&feed->worker));
    }
    for (; workers != NULL; workers = g_slist_delete_link(workers, workers)) {
        if (worker_abandon(workers->data)) {
            worker_free(workers->data);
        } else {
            feed->abandoned = g_slist_prepend(feed->abandoned, workers->data);
        }
    }
}

void feed_clear(Feed *feed)
{
    abandon(feed);
    g_clear_slist(&feed->abandoned, (GDestroyNotify)worker_free);
}

bool feed_ask(Feed *feed, const Page *page, GError **error)
{
    abandon(feed);
    feed->worker = worker_start(answer, &(Job){feed, page}, error);
    return feed->worker != NULL;
}

int feed_fd(const Feed *feed)
{
    return worker_fd(feed->worker);
}

static bool take_reply(Page *page, GBytes *packed, GError **error)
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

bool feed_receive(Feed *feed, Page *page)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    GError *error = NULL;

    if (worker_receive(feed->worker, results, &error) && results->len == 0) {
        return false;
    }
    if (error != NULL || !take_reply(page, results->pdata[0], &error)) {
        if (error_is(error, ERROR_NO_DATA)) {
            page_set_reply(page, NULL, NULL);
        }
        g_clear_error(&page->failure);
        page->failure = error;
    }
    abandon(feed);
    return true;
}
