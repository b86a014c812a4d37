#include "collect/histograms/pairs.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    PairKey key;
    PairStart start;
    GList link;
} PendingStart;

struct Pairs {
    GHashTable *pending; // a set of PendingStart, by key
    GQueue by_age;
    int64_t gap_ends_ns;
    uint64_t given_up;
};

static guint hash_key(const void *key)
{
    return (guint)XXH3_64bits(key, sizeof(PairKey));
}

static gboolean keys_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(PairKey)) == 0;
}

Pairs *pairs_new(void)
{
    Pairs *pairs = g_new0(Pairs, 1);

    pairs->pending = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
    return pairs;
}

void pairs_free(Pairs *pairs)
{
    g_hash_table_unref(pairs->pending);
    g_free(pairs);
}

bool pairs_end(Pairs *pairs, const PairKey *key, PairStart *start)
{
    void *found = NULL;

    if (!g_hash_table_steal_extended(pairs->pending, key, &found, NULL)) {
        return false;
    }
    g_autofree PendingStart *pending = found;
    g_queue_unlink(&pairs->by_age, &pending->link);
    *start = pending->start;
    return true;
}

static void give_up(Pairs *pairs, const PairKey *key)
{
    PairStart start;

    pairs->given_up += pairs_end(pairs, key, &start) && !start.is_end_optional;
}

static void give_up_until(Pairs *pairs, int64_t until_ns)
{
    for (const PendingStart *oldest; (oldest = g_queue_peek_head(&pairs->by_age)) != NULL &&
                                     oldest->start.time_ns <= until_ns;) {
        give_up(pairs, &oldest->key);
    }
}

void pairs_start(Pairs *pairs, const PairKey *key, const PairStart *start)
{
    if (start->time_ns <= pairs->gap_ends_ns) {
        pairs->given_up += !start->is_end_optional;
        return;
    }
    give_up(pairs, key);
    if (pairs->by_age.length == PAIRS_MAX) {
        give_up(pairs, &((const PendingStart *)g_queue_peek_head(&pairs->by_age))->key);
    }
    PendingStart *pending = g_new(PendingStart, 1);
    *pending = (PendingStart){*key, *start, {.data = pending}};
    g_hash_table_add(pairs->pending, pending);
    g_queue_push_tail_link(&pairs->by_age, &pending->link);
}

void pairs_note_gap(Pairs *pairs, int64_t until_ns)
{
    pairs->gap_ends_ns = MAX(pairs->gap_ends_ns, until_ns);
    give_up_until(pairs, INT64_MAX);
}

uint64_t pairs_sweep(Pairs *pairs, int64_t now_ns)
{
    give_up_until(pairs, now_ns - PAIR_AGE_MAX_NS);
    uint64_t count = pairs->given_up;

    pairs->given_up = 0;
    return count;
}
