#include "collect/process/joining_threads.h"

#include "base/units.h"
#include "collect/target/cgroupfs.h"

#define POLL_INTERVAL_NS (250 * NS_PER_MS)

struct JoiningThreads {
    const char *directory;
    GHashTable *followed; // tids
    GHashTable *unknown;  // those in the cgroup whose fork has not been seen
    int64_t polled_ns;
};

JoiningThreads *joining_threads_new(const char *directory)
{
    JoiningThreads *joining_threads = g_new0(JoiningThreads, 1);

    joining_threads->directory = directory;
    joining_threads->followed = cgroupfs_threads(directory);
    joining_threads->unknown = g_hash_table_new(NULL, NULL);
    return joining_threads;
}

void joining_threads_free(JoiningThreads *joining_threads)
{
    g_hash_table_unref(joining_threads->followed);
    g_hash_table_unref(joining_threads->unknown);
    g_free(joining_threads);
}

static gboolean is_in(void *tid, void *value, void *set)
{
    return g_hash_table_contains(set, tid);
}

static gboolean is_not_in(void *tid, void *value, void *set)
{
    return !g_hash_table_contains(set, tid);
}

void joining_threads_poll(JoiningThreads *joining_threads, int64_t now_ns)
{
    if (now_ns - joining_threads->polled_ns < POLL_INTERVAL_NS) {
        return;
    }
    joining_threads->polled_ns = now_ns;
    g_hash_table_unref(joining_threads->unknown);
    joining_threads->unknown = cgroupfs_threads(joining_threads->directory);
    g_hash_table_foreach_remove(joining_threads->followed, is_not_in, joining_threads->unknown);
    g_hash_table_foreach_remove(joining_threads->unknown, is_in, joining_threads->followed);
}

// Only a thread that is followed writes a record of a fork, and the new thread inherits its events.
void joining_threads_handle(JoiningThreads *joining_threads, const Record *record)
{
    if (record->type == RECORD_FORK) {
        g_hash_table_add(joining_threads->followed, GUINT_TO_POINTER(record->tid));
        g_hash_table_remove(joining_threads->unknown, GUINT_TO_POINTER(record->tid));
    }
}

bool joining_threads_found(const JoiningThreads *joining_threads)
{
    return g_hash_table_size(joining_threads->unknown) > 0;
}
