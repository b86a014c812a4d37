#include "aggregator/jobs/maintenance.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/levels.h"
#include "store/maintenance.h"

#define FAILURE_PAUSE_NS (2 * NS_PER_SECOND)
#define FAILURE_LOG_INTERVAL_NS (10 * NS_PER_MINUTE)

struct Maintenance {
    Store *store;
    Retention retention;
    WriterThread *writer;
    FleetClock *clock;
    GThread *thread;
    GAsyncQueue *wakes;
    atomic_bool is_stopping;
    int64_t next_failure_log_ns;
};

typedef struct {
    Write write;
    const MaintenanceJob *job;
    GAsyncQueue *done;
} JobWrite;

static bool apply_job(Write *write, Store *store, GError **error)
{
    return store_apply_job(store, ((JobWrite *)write)->job, error);
}

static void signal_done(Write *write)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(((JobWrite *)write)->done);

    g_async_queue_push(done, write);
}

static bool commit_job(WriterThread *writer, const MaintenanceJob *job, GError **error)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    JobWrite pending = {{apply_job, signal_done}, job, done};

    writer_submit_exclusive(writer, &pending.write);
    g_async_queue_pop(done);
    if (pending.write.failure != NULL) {
        g_propagate_error(error, pending.write.failure);
        return false;
    }
    if (maintenance_job_message(job) != NULL) {
        log_line("%s", maintenance_job_message(job));
    }
    return true;
}

// A job fails when the aggregator stops during it, and that is not worth a message.
static void log_failure_now_and_then(Maintenance *maintenance, const GError *failure)
{
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns >= maintenance->next_failure_log_ns && !maintenance->is_stopping) {
        log_line("putting off roll-ups and expiry: %s", failure->message);
        maintenance->next_failure_log_ns = now_ns + FAILURE_LOG_INTERVAL_NS;
    }
}

// Returns false at the monotonic deadline, or when it is time to stop.
static bool await_wake(Maintenance *maintenance, int64_t deadline_ns)
{
    uint64_t timeout_us = (uint64_t)clock_timeout_ms(deadline_ns) * 1000;

    return !maintenance->is_stopping &&
           g_async_queue_timeout_pop(maintenance->wakes, timeout_us) != NULL;
}

static int64_t extend_life_ns(int64_t life_ns, int64_t extra_ns)
{
    return MIN(life_ns, END_OF_TIME_NS - extra_ns) + extra_ns;
}

// Roll-ups lose nothing, so they can follow the best guess at the present. Expiry must follow the
// confirmed time, and extending every life by the unconfirmed time has that effect.
static bool prepare_job(Maintenance *maintenance, MaintenanceJob **job, GError **error)
{
    if (!fleet_clock_save(maintenance->clock, maintenance->store, error)) {
        return false;
    }
    TrustedTime time = fleet_clock_read(maintenance->clock);
    int64_t unconfirmed_ns = time.now_ns - time.confirmed_ns;
    Retention retention = maintenance->retention;

    for (Tier tier = TIER_BATCH; tier < TIER_COUNT; tier++) {
        retention.life_ns[tier] = extend_life_ns(retention.life_ns[tier], unconfirmed_ns);
    }
    retention.capture_life_ns = extend_life_ns(retention.capture_life_ns, unconfirmed_ns);
    return store_prepare_job(maintenance->store, &retention, time.now_ns, job, error);
}

static void do_job(Maintenance *maintenance)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MaintenanceJob) job = NULL;

    if (!prepare_job(maintenance, &job, &failure) ||
        (job != NULL && !commit_job(maintenance->writer, job, &failure))) {
        log_failure_now_and_then(maintenance, failure);
        for (int64_t end_ns = clock_monotonic_ns() + FAILURE_PAUSE_NS;
             await_wake(maintenance, end_ns);) {
        }
    } else if (job == NULL) {
        await_wake(maintenance,
                   clock_monotonic_ns() + store_pace(maintenance->store).maintenance_ns);
    }
}

static void *work(void *data)
{
    Maintenance *maintenance = data;

    while (!maintenance->is_stopping) {
        do_job(maintenance);
    }
    return NULL;
}

Maintenance *maintenance_start(Store *store, const Retention *retention, WriterThread *writer,
                               FleetClock *clock, GError **error)
{
    Store *reader = store_open_reader(store, error);

    if (reader == NULL) {
        return NULL;
    }
    Maintenance *maintenance = g_new0(Maintenance, 1);
    *maintenance = (Maintenance){reader, *retention, writer, clock, .wakes = g_async_queue_new()};
    // The first ack needs the time too. If the store is down, the thread tries again.
    fleet_clock_save(clock, reader, NULL);
    maintenance->thread = g_thread_new("maintenance", work, maintenance);
    return maintenance;
}

void maintenance_wake(Maintenance *maintenance)
{
    if (g_async_queue_length(maintenance->wakes) <= 0) {
        g_async_queue_push(maintenance->wakes, maintenance);
    }
}

void maintenance_stop(Maintenance *maintenance)
{
    maintenance->is_stopping = true;
    maintenance_wake(maintenance);
    store_cancel(maintenance->store);
    g_thread_join(maintenance->thread);
    store_close(maintenance->store);
    g_async_queue_unref(maintenance->wakes);
    g_free(maintenance);
}
