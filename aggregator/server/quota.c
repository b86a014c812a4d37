#include "aggregator/server/quota.h"

#include "base/error.h"

struct Quota {
    unsigned per_peer_max;
    GHashTable *counts; // by the bytes of a Peer
};

Quota *quota_new(unsigned per_peer_max)
{
    Quota *quota = g_new0(Quota, 1);

    quota->per_peer_max = per_peer_max;
    quota->counts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return quota;
}

void quota_free(Quota *quota)
{
    g_hash_table_unref(quota->counts);
    g_free(quota);
}

// Returns the new count.
static unsigned add(Quota *quota, const PendingRequest *pending, int change)
{
    g_autoptr(GBytes) peer = g_bytes_new(&pending->peer, sizeof pending->peer);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(quota->counts, peer)) + change;

    if (count == 0) {
        g_hash_table_remove(quota->counts, peer);
    } else {
        g_hash_table_insert(quota->counts, g_bytes_ref(peer), GINT_TO_POINTER(count));
    }
    return (unsigned)count;
}

bool quota_take(Quota *quota, const PendingRequest *pending, GError **error)
{
    if (add(quota, pending, 1) <= quota->per_peer_max) {
        return true;
    }
    quota_release(quota, pending);
    return fail(error, ERROR_FAILED,
                "this connection has %u such requests unanswered\nhint: wait for their answers",
                quota->per_peer_max);
}

void quota_release(Quota *quota, const PendingRequest *pending)
{
    add(quota, pending, -1);
}

bool quota_is_spent(Quota *quota, const PendingRequest *pending)
{
    return add(quota, pending, 0) >= quota->per_peer_max;
}
