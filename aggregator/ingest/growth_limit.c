#include "aggregator/ingest/growth_limit.h"

#include "base/error.h"

// A sender's usual rate is its mean over about so long.
#define AVERAGING_SECONDS (6.0 * 3600)

// In bytes a second: what any sender may add, and what a host is assumed to after a restart.
#define RATE_MIN (8.0 * KIB)

#define FORGET_AFTER_NS (2 * NS_PER_DAY)

enum {
    RATE_FACTOR = 2,
    SPARE_DIVISOR = 4,  // roll-ups can triple what a batch takes
    LIMIT_DIVISOR = 64, // so much of the limit is allowed also when nothing is spare
    OUTLIER_FACTOR = 4, // a host is held back if its excess is so many times the others' mean
};

typedef struct {
    double usual_rate;
    double excess;      // bytes
    int64_t updated_ns; // 0 for a stored host that has not reported since the start
} Account;

struct GrowthLimit {
    GHashTable *keys; // these two are of Account, by name
    GHashTable *hosts;
    size_t silent_hosts; // stored ones that have not reported since the start
    int64_t forget_due_ns;
};

static Account *find_or_add(GHashTable *accounts, const char *name, int64_t now_ns)
{
    Account *account = g_hash_table_lookup(accounts, name);

    if (account == NULL) {
        account = g_new0(Account, 1);
        account->updated_ns = now_ns;
        g_hash_table_insert(accounts, g_strdup(name), account);
    }
    return account;
}

GrowthLimit *growth_limit_new(const GPtrArray *stored_hosts)
{
    GrowthLimit *limit = g_new0(GrowthLimit, 1);

    limit->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    limit->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < stored_hosts->len; i++) {
        find_or_add(limit->hosts, stored_hosts->pdata[i], 0);
    }
    limit->silent_hosts = g_hash_table_size(limit->hosts);
    return limit;
}

void growth_limit_free(GrowthLimit *limit)
{
    g_hash_table_unref(limit->hosts);
    g_hash_table_unref(limit->keys);
    g_free(limit);
}

// Brings the account up to date.
static void advance(Account *account, int64_t now_ns)
{
    if (account->updated_ns == 0) {
        return;
    }
    double seconds = (double)(now_ns - account->updated_ns) / NS_PER_SECOND;
    double allowed = MAX(RATE_FACTOR * account->usual_rate, RATE_MIN) * seconds;

    account->excess = MAX(account->excess - allowed, 0);
    account->usual_rate /= 1 + seconds / AVERAGING_SECONDS;
    account->updated_ns = now_ns;
}

static gboolean is_long_gone(void *name, void *data, void *now_ns)
{
    const Account *account = data;

    return account->updated_ns != 0 &&
           *(const int64_t *)now_ns - account->updated_ns > FORGET_AFTER_NS;
}

// Hosts come and go, so their accounts must too.
static void forget_old_hosts(GrowthLimit *limit, int64_t now_ns)
{
    if (now_ns >= limit->forget_due_ns) {
        g_hash_table_foreach_remove(limit->hosts, is_long_gone, &now_ns);
        limit->forget_due_ns = now_ns + NS_PER_HOUR;
    }
}

// A fleet whose hosts all send more than before is its key's matter, and no one host's.
static bool stands_out(GrowthLimit *limit, const Account *host, double excess, int64_t now_ns)
{
    size_t other_count = g_hash_table_size(limit->hosts) - 1;
    double sum = 0;
    GHashTableIter others;

    g_hash_table_iter_init(&others, limit->hosts);
    for (Account *other; g_hash_table_iter_next(&others, NULL, (void **)&other);) {
        Account present = *other;
        advance(&present, now_ns);
        sum += other != host ? present.excess : 0;
    }
    return other_count > 0 && excess > OUTLIER_FACTOR * sum / (double)other_count;
}

static bool refuse(const char *kind, const char *name, GError **error)
{
    return fail(error, ERROR_DENIED,
                "the %s '%s' is adding data so fast that other hosts' would expire early, so its "
                "batches must wait\nhint: if that much is right, raise the aggregator's "
                "--max-size; an operator's key has no such limit",
                kind, name);
}

bool growth_limit_check(GrowthLimit *limit, Sender sender, int64_t bytes, StoreSpace space,
                        int64_t now_ns, GError **error)
{
    forget_old_hosts(limit, now_ns);

    Account *key = find_or_add(limit->keys, sender.key, now_ns);
    Account *host = find_or_add(limit->hosts, sender.host, now_ns);
    int64_t excess_max =
        space.spare / SPARE_DIVISOR + MAX(space.size_max / LIMIT_DIVISOR, (int64_t)MIB);
    // A sender without excess may add a batch of any size, or that batch would wait for ever.
    double excess_before_max = (double)MAX(excess_max - bytes, 0);

    advance(key, now_ns);
    advance(host, now_ns);
    if (host->updated_ns == 0) {
        host->updated_ns = now_ns;
        key->usual_rate += RATE_MIN / RATE_FACTOR;
        limit->silent_hosts--;
    }
    if (sender.is_trusted) {
        return true;
    }
    if (host->excess > excess_before_max &&
        stands_out(limit, host, host->excess + (double)bytes, now_ns)) {
        return refuse("host", sender.host, error);
    }
    // A key's own hosts may push each other's data out, or a store could never turn over.
    bool has_other_keys = g_hash_table_size(limit->keys) > 1 || limit->silent_hosts > 0;
    return !has_other_keys || key->excess <= excess_before_max || refuse("key", sender.key, error);
}

static void charge(Account *account, int64_t bytes)
{
    account->excess += (double)bytes;
    account->usual_rate += (double)bytes / AVERAGING_SECONDS;
}

void growth_limit_charge(GrowthLimit *limit, Sender sender, int64_t bytes)
{
    charge(g_hash_table_lookup(limit->keys, sender.key), bytes);
    charge(g_hash_table_lookup(limit->hosts, sender.host), bytes);
}
