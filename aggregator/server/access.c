#include "aggregator/server/access.h"

#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/tuple_table.h"

#define CHECK_INTERVAL_NS (250 * NS_PER_MS)

// `pfleet key` replaces files, which changes the directory's time. But cp and editors write in
// place, so the files' own times are checked too, less often.
#define EDIT_CHECK_INTERVAL_NS (2 * NS_PER_SECOND)

// File times are coarse: a change that soon after the last one may leave the same time.
#define SETTLED_NS (2 * NS_PER_SECOND)

typedef struct {
    CurveKey key;
    const Grant *grant;
} KeyGrant;

typedef struct {
    CurveKey key;
    uint64_t host_hash;
} HostNameUse;

typedef struct {
    CurveKey key;
    uint32_t count;
} HostNameCount;

struct Access {
    char *state;
    GPtrArray *grants;
    TupleTable *by_key;
    int64_t changed_ns; // the keyring's time when it was read
    bool settled;       // that time is old enough for any later change to alter it
    int64_t checked_ns;
    int64_t edited_ns; // as above, for the files' own times
    bool edits_settled;
    int64_t edits_checked_ns;

    GMutex names_lock;
    TupleTable *names_used;  // of HostNameUse
    TupleTable *name_counts; // of HostNameCount
    uint64_t seed;
    int64_t names_expire_ns;
};

static bool may_be_edited(Access *access)
{
    if (clock_monotonic_ns() - access->edits_checked_ns < EDIT_CHECK_INTERVAL_NS) {
        return false;
    }
    int64_t edited_ns = keyring_edited_ns(access->state);
    bool is_unchanged = access->edits_settled && edited_ns == access->edited_ns;

    access->edits_checked_ns = clock_monotonic_ns();
    access->edited_ns = edited_ns;
    access->edits_settled = ABS(clock_wall_ns() - edited_ns) > SETTLED_NS;
    return !is_unchanged;
}

static void refresh(Access *access)
{
    int64_t changed_ns = keyring_changed_ns(access->state);

    access->checked_ns = clock_monotonic_ns();
    if (!may_be_edited(access) && access->settled && changed_ns == access->changed_ns) {
        return;
    }
    access->changed_ns = changed_ns;
    access->settled = ABS(clock_wall_ns() - changed_ns) > SETTLED_NS;
    g_clear_pointer(&access->grants, g_ptr_array_unref);
    bool is_complete = false;
    access->grants = keyring_list(access->state, &is_complete);
    access->settled &= is_complete;
    tuple_table_clear(access->by_key);
    for (size_t i = 0; i < access->grants->len; i++) {
        const Grant *grant = access->grants->pdata[i];
        KeyGrant *entry = tuple_table_put(access->by_key, &grant->public_key, NULL);
        entry->grant = grant;
    }
}

Access *access_new(const char *state)
{
    Access *access = g_new0(Access, 1);

    access->state = g_strdup(state);
    access->by_key = TUPLE_TABLE_NEW(KeyGrant);
    access->names_used = tuple_table_new(sizeof(HostNameUse), sizeof(HostNameUse));
    access->name_counts = TUPLE_TABLE_NEW(HostNameCount);
    g_mutex_init(&access->names_lock);
    refresh(access);
    return access;
}

void access_free(Access *access)
{
    g_mutex_clear(&access->names_lock);
    tuple_table_free(access->name_counts);
    tuple_table_free(access->names_used);
    tuple_table_free(access->by_key);
    g_ptr_array_unref(access->grants);
    g_free(access->state);
    g_free(access);
}

bool access_refuse_revoked(GError **error)
{
    return fail(error, ERROR_DENIED,
                "this key was revoked\nhint: make another on the aggregator: pfleet key add");
}

const Grant *access_find(Access *access, const CurveKey *key, GError **error)
{
    const KeyGrant *entry = tuple_table_find(access->by_key, key);

    if (entry == NULL || clock_monotonic_ns() - access->checked_ns > CHECK_INTERVAL_NS) {
        refresh(access);
        entry = tuple_table_find(access->by_key, key);
    }
    if (entry == NULL) {
        access_refuse_revoked(error);
        return NULL;
    }
    return entry->grant;
}

const Grant *access_check(Access *access, const CurveKey *key, Action action, GError **error)
{
    static const struct {
        Role role;
        const char *words;
    } actions[] = {
        [ACTION_REPORT] = {ROLE_AGENT, "send data"},
        [ACTION_QUERY] = {ROLE_READER, "query"},
        [ACTION_RETIRE] = {ROLE_OPERATOR, "retire hosts"},
        [ACTION_DELETE] = {ROLE_OPERATOR, "delete data"},
        [ACTION_ADD_SYMBOLS] = {ROLE_OPERATOR, "add symbols"},
        [ACTION_CAPTURE] = {ROLE_OPERATOR, "start captures"},
    };
    const Grant *grant = access_find(access, key, error);
    Role needed = actions[action].role;

    if (grant != NULL && grant->role != needed && grant->role != ROLE_OPERATOR) {
        error_set(error, ERROR_DENIED,
                  "the key '%s' has the role %s, which may not %s\n"
                  "hint: make another on the aggregator: pfleet key add NAME --role %s",
                  grant->name, role_name(grant->role), actions[action].words, role_name(needed));
        return NULL;
    }
    return grant;
}

// A key that invents names, by malice or by a mistake in --name, would bloat every answer.
static bool count_name(Access *access, const Grant *grant, const char *host, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&access->names_lock);

    if (clock_monotonic_ns() >= access->names_expire_ns) {
        tuple_table_clear(access->names_used);
        tuple_table_clear(access->name_counts);
        access->seed = (uint64_t)g_random_int() << 32 | g_random_int();
        access->names_expire_ns = clock_monotonic_ns() + NS_PER_DAY;
    }
    HostNameUse use = {grant->public_key, XXH3_64bits_withSeed(host, strlen(host), access->seed)};
    if (tuple_table_find(access->names_used, &use) != NULL) {
        return true;
    }
    HostNameCount *names = tuple_table_put(access->name_counts, &grant->public_key, NULL);
    if (names->count == HOSTS_PER_KEY_MAX) {
        return fail(error, ERROR_DENIED,
                    "the key '%s' has reported as %d hosts within a day, which is the limit\n"
                    "hint: give hosts names that last, or share them among more keys",
                    grant->name, HOSTS_PER_KEY_MAX);
    }
    names->count++;
    tuple_table_put(access->names_used, &use, NULL);
    return true;
}

bool access_check_host(Access *access, const Grant *grant, const char *host, GError **error)
{
    g_auto(GStrv) globs = text_split_list(grant->hosts != NULL ? grant->hosts : "*");

    if (!text_matches_any(globs, g_strv_length(globs), host)) {
        return fail(error, ERROR_DENIED,
                    "the key '%s' may report only as %s, not as '%s'\n"
                    "hint: change the agent's --name, or make a key with other --hosts",
                    grant->name, grant->hosts, host);
    }
    return count_name(access, grant, host, error);
}
