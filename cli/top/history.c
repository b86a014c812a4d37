#include "cli/top/history.h"

#include "base/clock.h"
#include "base/error.h"
#include "query/query.h"

typedef struct {
    GBytes *frame;
    int64_t start_ns; // 0 until the batch has been unpacked
    bool is_stored;
} HistoryBatch;

static void history_batch_free(void *pointer)
{
    HistoryBatch *batch = pointer;

    g_bytes_unref(batch->frame);
    g_free(batch);
}

static void close_store(History *history)
{
    g_clear_pointer(&history->store, store_close);
    history->stored_size = 0;
    for (const GList *link = history->batches.head; link != NULL; link = link->next) {
        ((HistoryBatch *)link->data)->is_stored = false;
    }
}

void history_clear(History *history)
{
    close_store(history);
    g_queue_clear_full(&history->batches, history_batch_free);
    history->size = 0;
}

void history_add(History *history, GBytes *batch)
{
    HistoryBatch *newest = g_new0(HistoryBatch, 1);

    newest->frame = g_bytes_ref(batch);
    g_queue_push_head(&history->batches, newest);
    history->size += g_bytes_get_size(batch);
    while (history->size > HISTORY_SIZE_MAX || history->batches.length > HISTORY_BATCHES_MAX) {
        HistoryBatch *oldest = g_queue_pop_tail(&history->batches);
        history->size -= g_bytes_get_size(oldest->frame);
        history_batch_free(oldest);
    }
}

// A batch whose start is not known yet counts as inside. Batches start a moment after each whole
// second, so the window's edge is put halfway between two.
static bool is_in_window(const History *history, const HistoryBatch *batch, int64_t window_ns)
{
    const HistoryBatch *newest = history->batches.head->data;

    return batch->start_ns == 0 ||
           newest->start_ns - batch->start_ns <= window_ns - NS_PER_SECOND / 2;
}

// Learns the batch's start, and stores the batch if that is in the window.
static bool store_if_wanted(History *history, HistoryBatch *kept, int64_t window_ns, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    size_t size = 0;
    const void *frame = g_bytes_get_data(kept->frame, &size);
    const Pfleet__Batch *batch =
        message_decompress(arena, &pfleet__batch__descriptor, frame, size, BATCH_SIZE_MAX, error);

    if (batch == NULL) {
        return false;
    }
    kept->start_ns = batch->start_ns;
    if (!is_in_window(history, kept, window_ns)) {
        return true;
    }
    kept->is_stored = true;
    history->stored_size += size;
    return store_add(history->store, batch, error);
}

static bool fill_store(History *history, int64_t window_ns, int64_t deadline_ns, GError **error)
{
    for (const GList *link = history->batches.head;
         link != NULL && clock_monotonic_ns() < deadline_ns; link = link->next) {
        HistoryBatch *batch = link->data;

        if (!batch->is_stored && is_in_window(history, batch, window_ns) &&
            !store_if_wanted(history, batch, window_ns, error)) {
            return false;
        }
        if (!batch->is_stored) {
            break;
        }
    }
    return store_commit(history->store, error);
}

static bool is_mostly_stale(const History *history, int64_t window_ns)
{
    size_t wanted_size = 0;

    for (const GList *link = history->batches.head; link != NULL; link = link->next) {
        const HistoryBatch *batch = link->data;

        if (batch->is_stored && is_in_window(history, batch, window_ns)) {
            wanted_size += g_bytes_get_size(batch->frame);
        }
    }
    return history->stored_size - wanted_size > MAX(wanted_size, HISTORY_STALE_SIZE);
}

static bool update_store(History *history, int64_t window_ns, int64_t deadline_ns, GError **error)
{
    history->store = history->store ?: store_open_scratch(error);
    return history->store != NULL && fill_store(history, window_ns, deadline_ns, error);
}

bool history_prepare(History *history, int64_t window_ns, int64_t deadline_ns, GError **error)
{
    if (!update_store(history, window_ns, deadline_ns, error)) {
        return false;
    }
    if (!is_mostly_stale(history, window_ns)) {
        return true;
    }
    close_store(history);
    return update_store(history, window_ns, deadline_ns, error);
}

// The start of the oldest batch in the window.
static int64_t find_window_start(const History *history, int64_t window_ns)
{
    int64_t start_ns = INT64_MAX;

    for (const GList *link = history->batches.head; link != NULL; link = link->next) {
        const HistoryBatch *batch = link->data;

        if (batch->is_stored && is_in_window(history, batch, window_ns)) {
            start_ns = MIN(start_ns, batch->start_ns);
        }
    }
    return start_ns;
}

Pfleet__Reply *history_query(History *history, const Pfleet__Query *query, int64_t window_ns,
                             Arena *arena, GError **error)
{
    Pfleet__Query windowed = *query;

    if (history->batches.length == 0) {
        error_set(error, ERROR_NO_DATA, "collecting the first samples");
        return NULL;
    }
    if (!update_store(history, window_ns, INT64_MAX, error)) {
        return NULL;
    }
    windowed.since = MESSAGE_NEW(arena, moment);
    windowed.since->ns = find_window_start(history, window_ns);
    return query_answer(history->store, &windowed, &(QuerySetting){.now_ns = clock_wall_ns()},
                        arena, error);
}
