#include "aggregator/ingest/writer.h"

#include "base/clock.h"
#include "base/error.h"

struct Writer {
    GThread *thread;

    GMutex lock;
    GCond changed;
    FairQueue *shared;
    FairQueue *lone;
    bool is_closing;

    // The thread's own. Times are monotonic.
    Store *store;
    int64_t commit_interval_ns; // a commit is dear, so so much time's writes are gathered into one
    int64_t commit_due_ns;
    int64_t shared_turn_end_ns; // until then, lone writes do not go ahead
};

// The lock is held.
static void await_work(Writer *writer, int64_t deadline_ns)
{
    while (!writer->is_closing && fair_queue_is_empty(writer->shared) &&
           fair_queue_is_empty(writer->lone) &&
           g_cond_wait_until(&writer->changed, &writer->lock, deadline_ns / 1000)) {
    }
}

// NULL at the deadline, or when there is something more pressing.
static Write *take_shared(Writer *writer, int64_t deadline_ns)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    await_work(writer, deadline_ns);
    bool must_yield =
        !fair_queue_is_empty(writer->lone) && clock_monotonic_ns() >= writer->shared_turn_end_ns;
    return writer->is_closing || must_yield ? NULL : fair_queue_pop(writer->shared);
}

static Write *take(Writer *writer, FairQueue *queue)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    return fair_queue_pop(queue);
}

static void finish(Write *write, const GError *failure)
{
    write->failure = failure != NULL ? g_error_copy(failure) : NULL;
    write->finish(write);
}

static void fail_waiting(Writer *writer, FairQueue *queue, const GError *failure)
{
    for (Write *write; (write = take(writer, queue)) != NULL;) {
        finish(write, failure);
    }
}

// A write that is refused never joins the group.
static bool join_group(Writer *writer, Write *write, GQueue *group, GError **error)
{
    g_autoptr(GError) failure = NULL;

    write->run(write, writer->store, &failure);
    if (error_is(failure, ERROR_INVALID) || error_is(failure, ERROR_DENIED)) {
        finish(write, failure);
        return true;
    }
    g_queue_push_tail(group, write);
    if (failure != NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return true;
}

static bool write_group(Writer *writer, Write *write, GQueue *group, GError **error)
{
    int64_t end_ns = MAX(writer->commit_due_ns, writer->shared_turn_end_ns);
    int64_t wait_until_ns = writer->commit_due_ns;

    while (write != NULL) {
        wait_until_ns = write->is_pressing ? 0 : wait_until_ns;
        if (!join_group(writer, write, group, error)) {
            return false;
        }
        write = clock_monotonic_ns() < end_ns ? take_shared(writer, wait_until_ns) : NULL;
    }
    return store_commit(writer->store, error);
}

static void run_group(Writer *writer, Write *first)
{
    g_autoptr(GError) failure = NULL;
    GQueue group = G_QUEUE_INIT;

    write_group(writer, first, &group, &failure);
    writer->commit_due_ns = clock_monotonic_ns() + writer->commit_interval_ns;
    for (Write *write; (write = g_queue_pop_head(&group)) != NULL;) {
        finish(write, failure);
    }
    if (failure != NULL) {
        // They would fail too, and each might take its time about it.
        fail_waiting(writer, writer->shared, failure);
    }
}

// The shared writes then have as long as it took, or a run of lone ones would starve them.
static void run_alone(Writer *writer, Write *write)
{
    g_autoptr(GError) failure = NULL;
    int64_t start_ns = clock_monotonic_ns();

    bool has_run = write->run(write, writer->store, &failure);
    store_commit(writer->store, has_run ? &failure : NULL); // a refusal leaves a transaction open
    int64_t end_ns = clock_monotonic_ns();
    writer->shared_turn_end_ns = end_ns + MIN(end_ns - start_ns, writer->commit_interval_ns);
    finish(write, failure);
}

static bool is_closing(Writer *writer)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    return writer->is_closing;
}

static void *work(void *data)
{
    Writer *writer = data;
    g_autoptr(GError) closed =
        g_error_new_literal(PFLEET_ERROR, ERROR_FAILED, "the aggregator is stopping");

    while (!is_closing(writer)) {
        Write *write = take_shared(writer, clock_monotonic_ns() + NS_PER_HOUR);
        if (write != NULL) {
            run_group(writer, write);
        }
        if ((write = take(writer, writer->lone)) != NULL) {
            run_alone(writer, write);
        }
    }
    fail_waiting(writer, writer->lone, closed);
    fail_waiting(writer, writer->shared, closed);
    return NULL;
}

Writer *writer_open(Store *store)
{
    Writer *writer = g_new0(Writer, 1);

    writer->store = store;
    writer->shared = fair_queue_new();
    writer->lone = fair_queue_new();
    writer->commit_interval_ns = store_pace(store).commit_ns;
    g_mutex_init(&writer->lock);
    g_cond_init(&writer->changed);
    writer->thread = g_thread_new("intake", work, writer);
    return writer;
}

void writer_close(Writer *writer)
{
    g_mutex_lock(&writer->lock);
    writer->is_closing = true;
    g_cond_signal(&writer->changed);
    g_mutex_unlock(&writer->lock);

    g_thread_join(writer->thread);
    store_close(writer->store);
    fair_queue_free(writer->lone);
    fair_queue_free(writer->shared);
    g_cond_clear(&writer->changed);
    g_mutex_clear(&writer->lock);
    g_free(writer);
}

static void enqueue(Writer *writer, FairQueue *queue, Write *write)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    fair_queue_push(queue, write->sender, write);
    g_cond_signal(&writer->changed);
}

void writer_submit(Writer *writer, Write *write)
{
    enqueue(writer, writer->shared, write);
}

void writer_submit_alone(Writer *writer, Write *write)
{
    enqueue(writer, writer->lone, write);
}
