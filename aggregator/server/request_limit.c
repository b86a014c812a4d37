#include "aggregator/server/request_limit.h"

#include "base/error.h"

struct RequestLimit {
    unsigned per_peer_max;
    GHashTable *counts; // by the bytes of a Peer
};

RequestLimit *request_limit_new(unsigned per_peer_max)
{
    RequestLimit *limit = g_new0(RequestLimit, 1);

    limit->per_peer_max = per_peer_max;
    limit->counts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return limit;
}

void request_limit_free(RequestLimit *limit)
{
    g_hash_table_unref(limit->counts);
    g_free(limit);
}

// Returns the new count.
static unsigned change_count(RequestLimit *limit, const PendingRequest *request, int change)
{
    g_autoptr(GBytes) peer = g_bytes_new(&request->peer, sizeof request->peer);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(limit->counts, peer)) + change;

    if (count == 0) {
        g_hash_table_remove(limit->counts, peer);
    } else {
        g_hash_table_insert(limit->counts, g_bytes_ref(peer), GINT_TO_POINTER(count));
    }
    return (unsigned)count;
}

bool request_limit_take(RequestLimit *limit, const PendingRequest *request, GError **error)
{
    if (change_count(limit, request, 1) <= limit->per_peer_max) {
        return true;
    }
    request_limit_release(limit, request);
    return fail(error, ERROR_FAILED,
                "this connection has %u such requests unanswered\nhint: wait for their answers",
                limit->per_peer_max);
}

void request_limit_release(RequestLimit *limit, const PendingRequest *request)
{
    change_count(limit, request, -1);
}

bool request_limit_is_reached(RequestLimit *limit, const PendingRequest *request)
{
    return change_count(limit, request, 0) >= limit->per_peer_max;
}
