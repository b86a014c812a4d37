#include "collect/process/joining_threads.h"

#include "base/units.h"
#include "collect/target/cgroupfs.h"

#define LOOK_INTERVAL_NS (250 * NS_PER_MS)

struct Joiners {
    const char *directory;
    GHashTable *followed; // tids
    GHashTable *unknown;  // those in the cgroup whose birth has not been seen
    int64_t looked_ns;
};

Joiners *joiners_new(const char *directory)
{
    Joiners *joiners = g_new0(Joiners, 1);

    joiners->directory = directory;
    joiners->followed = cgroupfs_threads(directory);
    joiners->unknown = g_hash_table_new(NULL, NULL);
    return joiners;
}

void joiners_free(Joiners *joiners)
{
    g_hash_table_unref(joiners->followed);
    g_hash_table_unref(joiners->unknown);
    g_free(joiners);
}

static gboolean is_in(void *tid, void *value, void *set)
{
    return g_hash_table_contains(set, tid);
}

static gboolean is_not_in(void *tid, void *value, void *set)
{
    return !g_hash_table_contains(set, tid);
}

void joiners_look(Joiners *joiners, int64_t now_ns)
{
    if (now_ns - joiners->looked_ns < LOOK_INTERVAL_NS) {
        return;
    }
    joiners->looked_ns = now_ns;
    g_hash_table_unref(joiners->unknown);
    joiners->unknown = cgroupfs_threads(joiners->directory);
    g_hash_table_foreach_remove(joiners->followed, is_not_in, joiners->unknown);
    g_hash_table_foreach_remove(joiners->unknown, is_in, joiners->followed);
}

// Only a thread that is followed writes a record of a fork, and the new thread inherits its events.
void joiners_handle(Joiners *joiners, const Record *record)
{
    if (record->type == RECORD_FORK) {
        g_hash_table_add(joiners->followed, GUINT_TO_POINTER(record->tid));
        g_hash_table_remove(joiners->unknown, GUINT_TO_POINTER(record->tid));
    }
}

bool joiners_found(const Joiners *joiners)
{
    return g_hash_table_size(joiners->unknown) > 0;
}
