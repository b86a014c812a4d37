#include "aggregator/ingest/backlog.h"

#include "base/units.h"

#define CONNECTION_BYTES_MAX (64 * MIB)
#define KEY_BYTES_MAX (128 * MIB)
#define BYTES_MAX (192 * MIB)

struct Backlog {
    size_t bytes;
    GHashTable *bytes_by_id; // both numbers of a SenderId are hashes, so they can share a table
};

Backlog *backlog_new(void)
{
    Backlog *backlog = g_new0(Backlog, 1);

    backlog->bytes_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return backlog;
}

void backlog_free(Backlog *backlog)
{
    g_hash_table_unref(backlog->bytes_by_id);
    g_free(backlog);
}

static size_t bytes_of(const Backlog *backlog, uint64_t id)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(backlog->bytes_by_id, &id));
}

bool backlog_check_room(const Backlog *backlog, SenderId sender, size_t bytes, GError **error)
{
    bool fits = bytes_of(backlog, sender.connection) + bytes <= CONNECTION_BYTES_MAX &&
                bytes_of(backlog, sender.key) + bytes <= KEY_BYTES_MAX &&
                backlog->bytes + bytes <= BYTES_MAX;

    return fits || fail(error, ERROR_FAILED,
                        "too many batches are waiting for the aggregator's store\n"
                        "hint: see the aggregator's log");
}

void backlog_change(Backlog *backlog, SenderId sender, int64_t change)
{
    const uint64_t ids[] = {sender.key, sender.connection};

    backlog->bytes += (size_t)change;
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        size_t bytes = bytes_of(backlog, ids[i]) + (size_t)change;
        if (bytes == 0) {
            g_hash_table_remove(backlog->bytes_by_id, &ids[i]);
        } else {
            g_hash_table_insert(backlog->bytes_by_id, g_memdup2(&ids[i], sizeof ids[i]),
                                GSIZE_TO_POINTER(bytes));
        }
    }
}

bool backlog_is_empty(const Backlog *backlog)
{
    return backlog->bytes == 0;
}
