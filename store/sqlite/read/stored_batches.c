// What the file has of the batches, hosts and times that an import asks about.
#include "store/sqlite/format/reported.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/read/id_resolver.h"
#include "store/sqlite/write/receipts.h"

static void add_window(IdResolver *resolver, const Window *window, GArray *ranges,
                       StoredBatches *stored_batches)
{
    StoredWindow stored = {
        .host = resolver_host_info(resolver, window->host_info)->facts.host,
        .start_ns = window->start_ns,
        .last_end_ns = window->last_end_ns,
        .duration_ns = window->duration_ns,
        .interval_ns = window->interval_ns,
        .ranges = g_array_set_size(ranges, 0),
        .is_rolled_up = window_is_rolled_up(window),
        .lacks_id = window->batch_id.left == 0,
        .samples = window_samples(window),
    };

    window_add_reported(window, ranges);
    stored_batches_add_window(stored_batches, &stored);
}

static void add_windows(Sql *sql, StoredBatches *stored_batches)
{
    IdResolver *resolver = resolver_new(sql, &(Filter){0});
    g_autoptr(GArray) ranges = time_ranges_new();
    ExpiryCutoffs cutoffs = cutoffs_read(sql);

    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        TimeRange starts = stored_batches_starts(stored_batches, level, &cutoffs);
        g_auto(SqlRows) rows =
            windows_select(sql, (WindowRange){level, starts.start_ns, starts.end_ns});
        while (sql_check_cancelled(sql) && sql_next(&rows)) {
            Window window = window_row(&rows, NULL);
            add_window(resolver, &window, ranges, stored_batches);
        }
    }
    resolver_free(resolver);
}

bool file_store_find_stored_batches(Store *store, const Pfleet__ImportCheck *check,
                                    StoredBatches *stored_batches, GError **error)
{
    Sql *sql = file_store(store)->sql;

    sql_begin_reading(sql);
    for (size_t i = 0; i < check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = check->batches[i];
        if (receipts_contain(sql, batch->host, batch->start_ns + batch->clock_offset_ns,
                             batch->id)) {
            stored_batches_add_receipt(stored_batches, i);
        }
    }
    add_windows(sql, stored_batches);

    bool succeeded = sql_check(sql, error);
    sql_end_reading(sql);
    return succeeded;
}
