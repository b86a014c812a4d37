#include "aggregator/jobs/revocations.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/tuple_table.h"
#include "transport/keyring.h"

#define CHECK_INTERVAL_NS NS_PER_SECOND
#define WAIT_US (5 * G_USEC_PER_SEC)

typedef struct {
    CurveKey key;
    bool is_stored;
} RevokedKey;

// A write that reads the store's list of revoked keys, and then adds the new ones to it.
typedef struct {
    Write write;
    GAsyncQueue *done;
    GArray *added;  // of CurveKey; NULL unless the write is under way
    GArray *stored; // of CurveKey, as it was before; NULL if it could not be read
} RevocationExchange;

struct Revocations {
    char *state;
    WriterThread *writer;
    TupleTable *keys;   // of RevokedKey
    char *load_failure; // NULL once the store's list has been read
    int64_t next_check_ns;
    RevocationExchange exchange;
};

static bool exchange_with_store(Write *write, Store *store, GError **error)
{
    RevocationExchange *exchange = (RevocationExchange *)write;

    exchange->stored = store_revoked_keys(store, error);
    return exchange->stored != NULL &&
           (exchange->added->len == 0 || store_add_revoked_keys(store, exchange->added, error));
}

static void signal_done(Write *write)
{
    g_async_queue_push(((RevocationExchange *)write)->done, write);
}

static void exchange_clear(RevocationExchange *exchange)
{
    g_clear_pointer(&exchange->added, g_array_unref);
    g_clear_pointer(&exchange->stored, g_array_unref);
    g_clear_error(&exchange->write.failure);
}

static void remember_as_stored(Revocations *revocations, const GArray *keys)
{
    for (size_t i = 0; i < keys->len; i++) {
        RevokedKey *entry =
            tuple_table_put(revocations->keys, &g_array_index(keys, CurveKey, i), NULL);
        entry->is_stored = true;
    }
}

// Marks the keys as revoked in the keyring again, so that `pfleet key list` leaves them out. That
// fails in a read-only keyring, but the keys are refused all the same.
static void mark_restored_keys(const Revocations *revocations)
{
    if (tuple_table_count(revocations->keys) == 0) {
        return;
    }
    g_autoptr(GPtrArray) grants = keyring_list(revocations->state, &(bool){false});

    for (size_t i = 0; i < grants->len; i++) {
        const Grant *grant = grants->pdata[i];
        if (revocations_contain(revocations, &grant->public_key)) {
            log_line("the key '%s' stays revoked, though its file is back\n"
                     "hint: remove the file: pfleet key revoke %s",
                     grant->name, grant->name);
            keyring_mark_revoked(revocations->state, &grant->public_key, NULL);
        }
    }
}

// Processes the result of the write under way, if there is one and it ends within the timeout.
static void finish_exchange(Revocations *revocations, uint64_t timeout_us)
{
    RevocationExchange *exchange = &revocations->exchange;

    if (exchange->added == NULL || g_async_queue_timeout_pop(exchange->done, timeout_us) == NULL) {
        return;
    }
    const GError *failure = exchange->write.failure;

    if (failure == NULL) {
        remember_as_stored(revocations, exchange->added);
    }
    if (exchange->stored != NULL) {
        remember_as_stored(revocations, exchange->stored);
    }
    if (revocations->load_failure != NULL) {
        g_clear_pointer(&revocations->load_failure, g_free);
        if (exchange->stored != NULL) {
            mark_restored_keys(revocations);
        } else if (failure != NULL) {
            revocations->load_failure = g_strdup(failure->message);
        }
    }
    exchange_clear(exchange);
}

static void start_exchange(Revocations *revocations)
{
    if (revocations->exchange.added != NULL) {
        return;
    }
    g_autoptr(GArray) marked = keyring_list_revoked(revocations->state);
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(CurveKey));

    for (size_t i = 0; i < marked->len; i++) {
        tuple_table_put(revocations->keys, &g_array_index(marked, CurveKey, i), NULL);
    }
    for (uint32_t i = 0; i < tuple_table_count(revocations->keys); i++) {
        const RevokedKey *entry = tuple_table_at(revocations->keys, i);
        if (!entry->is_stored) {
            g_array_append_val(added, entry->key);
        }
    }
    if (added->len > 0 || revocations->load_failure != NULL) {
        revocations->exchange.added = g_steal_pointer(&added);
        writer_submit_exclusive(revocations->writer, &revocations->exchange.write);
    }
    revocations->next_check_ns = clock_monotonic_ns() + CHECK_INTERVAL_NS;
}

Revocations *revocations_new(const char *state, WriterThread *writer)
{
    Revocations *revocations = g_new(Revocations, 1);

    *revocations = (Revocations){
        .state = g_strdup(state),
        .writer = writer,
        .keys = TUPLE_TABLE_NEW(RevokedKey),
        .load_failure = g_strdup("its store is slow\nhint: see the aggregator's log"),
        .exchange = {.write = {.run = exchange_with_store, .finish = signal_done},
                     .done = g_async_queue_new()},
    };
    revocations_flush(revocations);
    return revocations;
}

void revocations_free(Revocations *revocations)
{
    exchange_clear(&revocations->exchange);
    g_async_queue_unref(revocations->exchange.done);
    tuple_table_free(revocations->keys);
    g_free(revocations->load_failure);
    g_free(revocations->state);
    g_free(revocations);
}

void revocations_update(Revocations *revocations)
{
    finish_exchange(revocations, 0);
    if (clock_monotonic_ns() >= revocations->next_check_ns) {
        start_exchange(revocations);
    }
}

void revocations_flush(Revocations *revocations)
{
    finish_exchange(revocations, WAIT_US);
    start_exchange(revocations);
    finish_exchange(revocations, WAIT_US);
}

bool revocations_contain(const Revocations *revocations, const CurveKey *key)
{
    return tuple_table_find(revocations->keys, key) != NULL;
}

bool revocations_check_loaded(const Revocations *revocations, GError **error)
{
    return revocations->load_failure == NULL ||
           fail(error, ERROR_FAILED, "%s", revocations->load_failure);
}
