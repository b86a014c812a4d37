#include "cli/top/history.h"

#include "base/clock.h"
#include "base/error.h"
#include "query/query.h"

void history_clear(History *history)
{
    g_queue_clear_full(&history->batches, (GDestroyNotify)g_bytes_unref);
    history->size = 0;
}

void history_add(History *history, GBytes *batch)
{
    g_queue_push_head(&history->batches, g_bytes_ref(batch));
    history->size += g_bytes_get_size(batch);
    while (history->size > HISTORY_SIZE_MAX || history->batches.length > HISTORY_BATCHES_MAX) {
        g_autoptr(GBytes) oldest = g_queue_pop_tail(&history->batches);
        history->size -= g_bytes_get_size(oldest);
    }
}

static bool fill_store(Store *store, const History *history, int64_t window_ns, GError **error)
{
    int64_t newest_ns = 0;

    for (const GList *link = history->batches.head; link != NULL; link = link->next) {
        g_autoptr(Arena) arena = arena_new();
        const Pfleet__Batch *batch = message_decompress(
            arena, &pfleet__batch__descriptor, g_bytes_get_data(link->data, NULL),
            g_bytes_get_size(link->data), BATCH_SIZE_MAX, error);
        if (batch == NULL) {
            return false;
        }
        newest_ns = newest_ns ?: batch->start_ns;
        // Windows start a moment after each whole second, so the boundary is put between two.
        if (newest_ns - batch->start_ns > window_ns - NS_PER_SECOND / 2) {
            break;
        }
        if (!store_add(store, batch, error)) {
            return false;
        }
    }
    return store_commit(store, error);
}

Pfleet__Reply *history_query(const History *history, const Pfleet__Query *query, int64_t window_ns,
                             Arena *arena, GError **error)
{
    if (history->batches.length == 0) {
        error_set(error, ERROR_NO_DATA, "collecting the first samples");
        return NULL;
    }
    g_autoptr(Store) store = store_open_scratch(error);
    return store != NULL && fill_store(store, history, window_ns, error)
               ? query_answer(store, query, &(QuerySetting){.now_ns = clock_wall_ns()}, arena,
                              error)
               : NULL;
}
