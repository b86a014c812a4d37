#include "aggregator/upkeep.h"

#include "aggregator/store/upkeep.h"
#include "base/clock.h"
#include "base/log.h"

#define IDLE_PAUSE_NS NS_PER_SECOND
#define FAILURE_PAUSE_NS (2 * NS_PER_SECOND)
#define FAILURE_LOG_INTERVAL_NS (10 * NS_PER_MINUTE)

struct Upkeep {
    Store *store;
    Retention retention;
    Writer *writer;
    GThread *thread;
    GAsyncQueue *stop; // gets one item, when it is time to
    int64_t next_failure_log_ns;
};

typedef struct {
    Write write;
    const Chore *chore;
    GAsyncQueue *done;
} ChoreWrite;

static bool apply_chore(Write *write, Store *store, GError **error)
{
    return store_apply_chore(store, ((ChoreWrite *)write)->chore, error);
}

static void signal_done(Write *write)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(((ChoreWrite *)write)->done);

    g_async_queue_push(done, write);
}

static bool commit_chore(Writer *writer, const Chore *chore, GError **error)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    ChoreWrite pending = {{apply_chore, signal_done}, chore, done};

    writer_submit_alone(writer, &pending.write);
    g_async_queue_pop(done);
    if (pending.write.failure != NULL) {
        g_propagate_error(error, pending.write.failure);
        return false;
    }
    if (chore_news(chore) != NULL) {
        log_line("%s", chore_news(chore));
    }
    return true;
}

// Being stopped cuts a chore short, which is no news.
static void log_trouble(Upkeep *upkeep, const GError *failure)
{
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns >= upkeep->next_failure_log_ns && g_async_queue_length(upkeep->stop) == 0) {
        log_line("putting off roll-ups and expiry: %s", failure->message);
        upkeep->next_failure_log_ns = now_ns + FAILURE_LOG_INTERVAL_NS;
    }
}

// Returns how long to pause before the next.
static int64_t do_chore(Upkeep *upkeep)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Chore) chore = NULL;

    if (!store_prepare_chore(upkeep->store, &upkeep->retention, clock_wall_ns(), &chore,
                             &failure) ||
        (chore != NULL && !commit_chore(upkeep->writer, chore, &failure))) {
        log_trouble(upkeep, failure);
        return FAILURE_PAUSE_NS;
    }
    return chore != NULL ? 0 : IDLE_PAUSE_NS;
}

static void *work(void *data)
{
    Upkeep *upkeep = data;

    while (g_async_queue_timeout_pop(upkeep->stop, (uint64_t)do_chore(upkeep) / 1000) == NULL) {
    }
    return NULL;
}

Upkeep *upkeep_start(const char *store_path, const Retention *retention, Writer *writer,
                     GError **error)
{
    Store *store = store_open(store_path, STORE_READ, error);

    if (store == NULL) {
        return NULL;
    }
    Upkeep *upkeep = g_new0(Upkeep, 1);
    *upkeep = (Upkeep){store, *retention, writer, .stop = g_async_queue_new()};
    upkeep->thread = g_thread_new("upkeep", work, upkeep);
    return upkeep;
}

void upkeep_stop(Upkeep *upkeep)
{
    g_async_queue_push(upkeep->stop, upkeep);
    store_cancel(upkeep->store);
    g_thread_join(upkeep->thread);
    store_close(upkeep->store);
    g_async_queue_unref(upkeep->stop);
    g_free(upkeep);
}
