#include "aggregator/jobs/maintenance.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/levels.h"
#include "store/maintenance.h"

#define FAILURE_PAUSE_NS (2 * NS_PER_SECOND)
#define FAILURE_LOG_INTERVAL_NS (10 * NS_PER_MINUTE)

struct Upkeep {
    Store *store;
    Retention retention;
    Writer *writer;
    Timekeeper *clock;
    GThread *thread;
    GAsyncQueue *wakes;
    atomic_bool is_stopping;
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

    if (now_ns >= upkeep->next_failure_log_ns && !upkeep->is_stopping) {
        log_line("putting off roll-ups and expiry: %s", failure->message);
        upkeep->next_failure_log_ns = now_ns + FAILURE_LOG_INTERVAL_NS;
    }
}

// False at the monotonic deadline, or when it is time to stop.
static bool await_wake(Upkeep *upkeep, int64_t deadline_ns)
{
    uint64_t timeout_us = (uint64_t)clock_timeout_ms(deadline_ns) * 1000;

    return !upkeep->is_stopping && g_async_queue_timeout_pop(upkeep->wakes, timeout_us) != NULL;
}

static int64_t extend_life_ns(int64_t life_ns, int64_t extra_ns)
{
    return MIN(life_ns, END_OF_TIME_NS - extra_ns) + extra_ns;
}

// Roll-ups lose nothing, so they go by the present. Expiry goes by the confirmed time, which is the
// same as making every life longer by the difference.
static bool prepare_chore(Upkeep *upkeep, Chore **chore, GError **error)
{
    if (!timekeeper_save(upkeep->clock, upkeep->store, error)) {
        return false;
    }
    TrustedTime time = timekeeper_read(upkeep->clock);
    int64_t unconfirmed_ns = time.now_ns - time.confirmed_ns;
    Retention retention = upkeep->retention;

    for (Tier tier = TIER_BATCH; tier < TIER_COUNT; tier++) {
        retention.life_ns[tier] = extend_life_ns(retention.life_ns[tier], unconfirmed_ns);
    }
    retention.capture_life_ns = extend_life_ns(retention.capture_life_ns, unconfirmed_ns);
    return store_prepare_chore(upkeep->store, &retention, time.now_ns, chore, error);
}

static void do_chore(Upkeep *upkeep)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Chore) chore = NULL;

    if (!prepare_chore(upkeep, &chore, &failure) ||
        (chore != NULL && !commit_chore(upkeep->writer, chore, &failure))) {
        log_trouble(upkeep, failure);
        for (int64_t end_ns = clock_monotonic_ns() + FAILURE_PAUSE_NS;
             await_wake(upkeep, end_ns);) {
        }
    } else if (chore == NULL) {
        await_wake(upkeep, clock_monotonic_ns() + store_pace(upkeep->store).upkeep_ns);
    }
}

static void *work(void *data)
{
    Upkeep *upkeep = data;

    while (!upkeep->is_stopping) {
        do_chore(upkeep);
    }
    return NULL;
}

Upkeep *upkeep_start(Store *written, const Retention *retention, Writer *writer, Timekeeper *clock,
                     GError **error)
{
    Store *store = store_open_reader(written, error);

    if (store == NULL) {
        return NULL;
    }
    Upkeep *upkeep = g_new0(Upkeep, 1);
    *upkeep = (Upkeep){store, *retention, writer, clock, .wakes = g_async_queue_new()};
    // The first ack needs the time too. If the store is down, the thread tries again.
    timekeeper_save(clock, store, NULL);
    upkeep->thread = g_thread_new("upkeep", work, upkeep);
    return upkeep;
}

void upkeep_wake(Upkeep *upkeep)
{
    if (g_async_queue_length(upkeep->wakes) <= 0) {
        g_async_queue_push(upkeep->wakes, upkeep);
    }
}

void upkeep_stop(Upkeep *upkeep)
{
    upkeep->is_stopping = true;
    upkeep_wake(upkeep);
    store_cancel(upkeep->store);
    g_thread_join(upkeep->thread);
    store_close(upkeep->store);
    g_async_queue_unref(upkeep->wakes);
    g_free(upkeep);
}
