#include "aggregator/ingest/writer.h"

#include "base/clock.h"
#include "base/error.h"

struct WriterThread {
    GThread *thread;

    GMutex lock;
    GCond changed;
    FairQueue *shared;
    FairQueue *exclusive;
    bool is_closing;

    // Only the writer's thread uses these. Times are monotonic.
    Store *store;
    int64_t commit_interval_ns; // commits are slow, so one takes all the writes of this interval
    int64_t commit_due_ns;
    int64_t shared_turn_end_ns; // until then, exclusive writes do not go ahead
};

// The caller holds the lock.
static void await_work(WriterThread *writer, int64_t deadline_ns)
{
    while (!writer->is_closing && fair_queue_is_empty(writer->shared) &&
           fair_queue_is_empty(writer->exclusive) &&
           g_cond_wait_until(&writer->changed, &writer->lock, deadline_ns / 1000)) {
    }
}

// Returns NULL at the deadline, when closing, and when it is an exclusive write's turn.
static Write *take_shared(WriterThread *writer, int64_t deadline_ns)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    await_work(writer, deadline_ns);
    bool must_yield = !fair_queue_is_empty(writer->exclusive) &&
                      clock_monotonic_ns() >= writer->shared_turn_end_ns;
    return writer->is_closing || must_yield ? NULL : fair_queue_pop(writer->shared);
}

static Write *take(WriterThread *writer, FairQueue *queue)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    return fair_queue_pop(queue);
}

static void finish(Write *write, const GError *failure)
{
    write->failure = failure != NULL ? g_error_copy(failure) : NULL;
    write->finish(write);
}

static void fail_waiting(WriterThread *writer, FairQueue *queue, const GError *failure)
{
    for (Write *write; (write = take(writer, queue)) != NULL;) {
        finish(write, failure);
    }
}

// A write that is refused never joins the group.
static bool join_group(WriterThread *writer, Write *write, GQueue *group, GError **error)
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

static bool write_group(WriterThread *writer, Write *write, GQueue *group, GError **error)
{
    int64_t end_ns = MAX(writer->commit_due_ns, writer->shared_turn_end_ns);
    int64_t wait_until_ns = writer->commit_due_ns;

    while (write != NULL) {
        wait_until_ns = write->is_urgent ? 0 : wait_until_ns;
        if (!join_group(writer, write, group, error)) {
            return false;
        }
        write = clock_monotonic_ns() < end_ns ? take_shared(writer, wait_until_ns) : NULL;
    }
    return store_commit(writer->store, error);
}

static void run_group(WriterThread *writer, Write *first)
{
    g_autoptr(GError) failure = NULL;
    GQueue group = G_QUEUE_INIT;

    write_group(writer, first, &group, &failure);
    writer->commit_due_ns = clock_monotonic_ns() + writer->commit_interval_ns;
    for (Write *write; (write = g_queue_pop_head(&group)) != NULL;) {
        finish(write, failure);
    }
    if (failure != NULL) {
        // The waiting writes would fail too, and each failure could take as long as this one.
        fail_waiting(writer, writer->shared, failure);
    }
}

// Afterwards the shared writes get as much time as this one took, so that a series of exclusive
// writes cannot starve them.
static void run_exclusive(WriterThread *writer, Write *write)
{
    g_autoptr(GError) failure = NULL;
    int64_t start_ns = clock_monotonic_ns();

    bool has_run = write->run(write, writer->store, &failure);
    store_commit(writer->store, has_run ? &failure : NULL); // a refusal leaves a transaction open
    int64_t end_ns = clock_monotonic_ns();
    writer->shared_turn_end_ns = end_ns + MIN(end_ns - start_ns, writer->commit_interval_ns);
    finish(write, failure);
}

static bool is_closing(WriterThread *writer)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    return writer->is_closing;
}

static void *work(void *data)
{
    WriterThread *writer = data;
    g_autoptr(GError) closed =
        g_error_new_literal(PFLEET_ERROR, ERROR_FAILED, "the aggregator is stopping");

    while (!is_closing(writer)) {
        Write *write = take_shared(writer, clock_monotonic_ns() + NS_PER_HOUR);
        if (write != NULL) {
            run_group(writer, write);
        }
        if ((write = take(writer, writer->exclusive)) != NULL) {
            run_exclusive(writer, write);
        }
    }
    fail_waiting(writer, writer->exclusive, closed);
    fail_waiting(writer, writer->shared, closed);
    return NULL;
}

WriterThread *writer_open(Store *store)
{
    WriterThread *writer = g_new0(WriterThread, 1);

    writer->store = store;
    writer->shared = fair_queue_new();
    writer->exclusive = fair_queue_new();
    writer->commit_interval_ns = store_pace(store).commit_ns;
    g_mutex_init(&writer->lock);
    g_cond_init(&writer->changed);
    writer->thread = g_thread_new("writer", work, writer);
    return writer;
}

void writer_close(WriterThread *writer)
{
    g_mutex_lock(&writer->lock);
    writer->is_closing = true;
    g_cond_signal(&writer->changed);
    g_mutex_unlock(&writer->lock);

    g_thread_join(writer->thread);
    store_close(writer->store);
    fair_queue_free(writer->exclusive);
    fair_queue_free(writer->shared);
    g_cond_clear(&writer->changed);
    g_mutex_clear(&writer->lock);
    g_free(writer);
}

static void enqueue(WriterThread *writer, FairQueue *queue, Write *write)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);

    fair_queue_push(queue, write->sender, write);
    g_cond_signal(&writer->changed);
}

void writer_submit(WriterThread *writer, Write *write)
{
    enqueue(writer, writer->shared, write);
}

void writer_submit_exclusive(WriterThread *writer, Write *write)
{
    enqueue(writer, writer->exclusive, write);
}
