#include "aggregator/ingest/fair_share.h"

#include <math.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/files.h"
#include "base/tuple_table.h"
#include "store/disk.h"

// A sender that has been silent for this long is no longer protected, and a host is forgotten.
#define SILENCE_MAX_NS (2 * NS_PER_DAY)

// The reserve is the newest data, so it is kept only for senders that are still reporting. An
// honest fleet can be held back for it, and must not be for long after a single import.
#define REPORTING_GAP_MAX_NS NS_PER_HOUR

#define SETTLE_INTERVAL_NS (10 * NS_PER_MINUTE)

// In bytes a second. An agent stays below this with some 200 busy CPUs at the default frequency.
#define ORDINARY_RATE (32.0 * KIB)

// Is added to the time of every rate, so that a sender's first few batches do not decide it.
#define WARM_UP_SECONDS 60.0

enum {
    FLOOD_FACTOR = 8,     // a flood is this many times the others' rate for each host
    DOMINANCE_FACTOR = 4, // a dominant sender holds this many times as much as all the others
    ROLLUP_FACTOR = 3,    // roll-ups can triple the space that a batch takes

    // These divide the size limit.
    FREE_SHARE_DIVISOR = 16, // any sender may hold this much
    NEARLY_FULL_DIVISOR = 8, // with less spare than this, the store is nearly at its limit
    UNSETTLED_DIVISOR = 64,  // a crash loses the accounts of at most this much
};

// The accounts form a tree. The store's account is the sum of its keys' accounts, and each of those
// is the sum of its hosts'. The file is an array of these.
typedef struct {
    struct {
        uint64_t key;  // 0 for the store
        uint64_t host; // 0 for the store and for a key
    } key;
    double sample_bytes;
    double name_bytes;   // apart, because names stay when their samples expire
    double host_seconds; // for how long its hosts reported, to produce that
    int64_t heard_ns;

    uint64_t last_child;    // the key or host that was heard last
    int64_t other_child_ns; // when any other one was
} ShareAccount;

struct FairShare {
    char *path;
    Retention retention;
    TupleTable *accounts;
    int64_t settled_ns;
    int64_t unsettled_bytes;
};

// The accounts that one batch concerns, and the state of the store before it.
typedef struct {
    ShareAccount *all;
    ShareAccount *key;
    ShareAccount *host;
    Store *store;
    StoreSpace space;
    int64_t now_ns;
} ShareRequest;

static bool is_amount(double number)
{
    return isfinite(number) && number >= 0;
}

static bool is_sound(const ShareAccount *account)
{
    return is_amount(account->sample_bytes) && is_amount(account->name_bytes) &&
           is_amount(account->host_seconds) && account->heard_ns >= 0 &&
           account->other_child_ns >= 0;
}

static void put_account(TupleTable *accounts, const ShareAccount *account)
{
    *(ShareAccount *)tuple_table_put(accounts, &account->key, NULL) = *account;
}

FairShare *fair_share_open(const char *state, const Retention *retention)
{
    FairShare *share = g_new0(FairShare, 1);
    g_autofree ShareAccount *saved = NULL;
    size_t size = 0;

    share->path = g_build_filename(state, "senders", NULL);
    share->retention = *retention;
    share->accounts = TUPLE_TABLE_NEW(ShareAccount);
    g_file_get_contents(share->path, (char **)&saved, &size, NULL);
    for (size_t i = 0; i < size / sizeof *saved && is_sound(&saved[i]); i++) {
        put_account(share->accounts, &saved[i]);
    }
    return share;
}

// A failure is no reason to refuse batches: the older file stays, and the next save tries again.
static void save(const FairShare *share)
{
    size_t size = tuple_table_count(share->accounts) * sizeof(ShareAccount);

    if (size > 0) {
        file_write_private(share->path, tuple_table_at(share->accounts, 0), size, NULL);
    }
}

void fair_share_close(FairShare *share)
{
    save(share);
    tuple_table_free(share->accounts);
    g_free(share->path);
    g_free(share);
}

// Returns the account's index, since adding an account moves the others.
static uint32_t find_or_add(FairShare *share, uint64_t key, uint64_t host)
{
    return tuple_table_intern(share->accounts, (uint64_t[]){key, host}, NULL);
}

// Takes what has expired off the accounts. The store does not know whose bytes it has freed, but it
// expires all hosts' samples alike, so all accounts shrink by one factor until they fit what is in
// use. Names last as long as the last tier however full the store is, so they shrink with time.
static void settle(FairShare *share, int64_t used_bytes, int64_t now_ns)
{
    const ShareAccount *all = tuple_table_at(share->accounts, find_or_add(share, 0, 0));
    double sample_bytes = MAX((double)used_bytes - all->name_bytes, (double)used_bytes / 4);
    double samples_left = all->sample_bytes > sample_bytes ? sample_bytes / all->sample_bytes : 1;
    int64_t elapsed_ns = CLAMP(now_ns - (share->settled_ns ?: now_ns), 0, NS_PER_DAY);
    double names_left = exp(-(double)elapsed_ns / (double)share->retention.life_ns[TIER_YEAR]);
    g_autoptr(TupleTable) before = share->accounts;

    share->accounts = TUPLE_TABLE_NEW(ShareAccount);
    for (uint32_t i = 0; i < tuple_table_count(before); i++) {
        ShareAccount *account = tuple_table_at(before, i);
        account->sample_bytes *= samples_left;
        account->host_seconds *= samples_left;
        account->name_bytes *= names_left;
        if (account->key.host == 0 || now_ns - account->heard_ns < SILENCE_MAX_NS) {
            put_account(share->accounts, account);
        }
    }
    share->settled_ns = now_ns;
    share->unsettled_bytes = 0;
    save(share);
}

static ShareRequest begin_request(FairShare *share, Store *store, BatchSender sender,
                                  int64_t now_ns)
{
    StoreSpace space = store_space(store);

    if (ABS(now_ns - share->settled_ns) >= SETTLE_INTERVAL_NS ||
        share->unsettled_bytes >= space.size_max / UNSETTLED_DIVISOR) {
        settle(share, space.used, now_ns);
    }
    uint64_t key_id = sender.key_id ?: 1;
    uint32_t all = find_or_add(share, 0, 0);
    uint32_t key = find_or_add(share, key_id, 0);
    uint32_t host = find_or_add(share, key_id, XXH3_64bits(sender.host, strlen(sender.host)) ?: 1);

    return (ShareRequest){
        .all = tuple_table_at(share->accounts, all),
        .key = tuple_table_at(share->accounts, key),
        .host = tuple_table_at(share->accounts, host),
        .store = store,
        .space = space,
        .now_ns = now_ns,
    };
}

static void note_child(ShareAccount *parent, uint64_t child, int64_t now_ns)
{
    if (child != parent->last_child) {
        parent->last_child = child;
        parent->other_child_ns = parent->heard_ns;
    }
    parent->heard_ns = now_ns;
}

// Returns the time since the host's previous batch arrived. A host earns its share by that time,
// and not by what its batches claim, so a name that is used once earns nothing.
static int64_t note_arrival(const ShareRequest *request)
{
    int64_t previous_ns = request->host->heard_ns ?: request->now_ns;

    note_child(request->all, request->key->key.key, request->now_ns);
    note_child(request->key, request->host->key.host, request->now_ns);
    request->host->heard_ns = request->now_ns;
    return CLAMP(request->now_ns - previous_ns, 0, SILENCE_MAX_NS);
}

static double held_bytes(const ShareAccount *account)
{
    return account->sample_bytes + account->name_bytes;
}

// A sender that is alone pushes out nothing but its own data, which is how a store turns over.
static bool has_others(const ShareRequest *request, const ShareAccount *parent)
{
    return request->now_ns - parent->other_child_ns < SILENCE_MAX_NS;
}

// Returns the bytes a second and host above which the account is a flood. An ordinary rate never
// is, or a fleet of busy servers would be one beside an idle laptop. But no rate is ordinary at
// which a single host would fill the store within a day.
static double flood_rate(const ShareRequest *request, const ShareAccount *account,
                         const ShareAccount *parent)
{
    double others_seconds = MAX(parent->host_seconds - account->host_seconds, 0) + WARM_UP_SECONDS;
    double others_rate = (held_bytes(parent) - held_bytes(account)) / others_seconds;
    double filling_rate = (double)request->space.size_max / (24 * 3600);

    return MAX(FLOOD_FACTOR * others_rate, MIN(ORDINARY_RATE, filling_rate));
}

// A flood has to stop while its roll-ups still fit, before anything expires early. When a key
// floods, those of its hosts that have long sent at an ordinary rate may go on.
static bool is_flooding(const ShareRequest *request, const ShareAccount *account,
                        const ShareAccount *parent)
{
    const StoreSpace *space = &request->space;
    int64_t harmless_bytes = space->size_max / FREE_SHARE_DIVISOR + space->spare / ROLLUP_FACTOR;
    double rate = flood_rate(request, account, parent);

    return held_bytes(account) > (double)harmless_bytes &&
           held_bytes(account) > rate * (account->host_seconds + WARM_UP_SECONDS) &&
           held_bytes(request->host) >= rate * request->host->host_seconds;
}

// Many invented hosts that keep sending at an ordinary rate look just like a fleet that has grown,
// whose batches must not be lost. So they may shorten the tiers, but only down to their reserve.
static bool is_taking_reserve(const FairShare *share, const ShareRequest *request,
                              const ShareAccount *account, const ShareAccount *parent)
{
    double others_bytes = held_bytes(parent) - held_bytes(account);

    return request->now_ns - parent->other_child_ns < REPORTING_GAP_MAX_NS &&
           request->space.spare < request->space.size_max / NEARLY_FULL_DIVISOR &&
           held_bytes(account) > DOMINANCE_FACTOR * others_bytes &&
           held_bytes(account) > (double)request->space.size_max / FREE_SHARE_DIVISOR &&
           store_is_down_to_reserve(request->store, &share->retention, request->now_ns);
}

static bool must_wait(const FairShare *share, const ShareRequest *request,
                      const ShareAccount *account, const ShareAccount *parent)
{
    return has_others(request, parent) && (is_flooding(request, account, parent) ||
                                           is_taking_reserve(share, request, account, parent));
}

static bool refuse(const char *kind, const char *name, GError **error)
{
    return fail(error, ERROR_DENIED,
                "the %s '%s' is adding data so fast that other hosts' would expire early, so its "
                "batches must wait\nhint: if that much is right, raise the aggregator's "
                "--max-size; an operator's key has no such limit",
                kind, name);
}

static void charge(FairShare *share, const ShareRequest *request, int64_t reported_ns)
{
    ShareAccount *const accounts[] = {request->all, request->key, request->host};
    int64_t bytes = store_space(request->store).used - request->space.used;
    int64_t name_bytes = store_name_bytes_since(request->store, &request->space);

    // The store grows by whole pages, so a batch's names may be more than its bytes.
    double sample_bytes = MAX((double)(bytes - name_bytes), -request->host->sample_bytes);

    for (size_t i = 0; i < G_N_ELEMENTS(accounts); i++) {
        accounts[i]->sample_bytes = MAX(accounts[i]->sample_bytes + sample_bytes, 0);
        accounts[i]->name_bytes += (double)name_bytes;
        accounts[i]->host_seconds += (double)reported_ns / NS_PER_SECOND;
    }
    share->unsettled_bytes += bytes;
}

bool fair_share_add(FairShare *share, Store *store, BatchSender sender, const Pfleet__Batch *batch,
                    int64_t now_ns, GError **error)
{
    ShareRequest request = begin_request(share, store, sender, now_ns);
    int64_t gap_ns = note_arrival(&request);

    if (!sender.is_trusted && must_wait(share, &request, request.host, request.key)) {
        return refuse("host", sender.host, error);
    }
    if (!sender.is_trusted && must_wait(share, &request, request.key, request.all)) {
        return refuse("key", sender.key_name, error);
    }
    if (!store_add(store, batch, error)) {
        return false;
    }
    // An import arrives much faster than it was recorded.
    charge(share, &request, sender.is_trusted ? (int64_t)batch->duration_ns : gap_ns);
    return true;
}
