// What the file has of the batches, hosts and times that an import asks about.
#include "store/sqlite/format/reported.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/read/id_resolver.h"
#include "store/sqlite/write/receipts.h"

static void add_window(const SqlRows *rows, IdResolver *resolver, GArray *ranges,
                       StoredBatches *stored_batches)
{
    Window window = window_row(rows, NULL);
    StoredWindow stored = {
        .host = resolver_host_info(resolver, window.host_info)->info.host,
        .start_ns = window.start_ns,
        .last_end_ns = window.last_end_ns,
        .duration_ns = window.duration_ns,
        .interval_ns = window.interval_ns,
        .ranges = g_array_set_size(ranges, 0),
        .is_rolled_up = window_is_rolled_up(&window),
        .lacks_id = window.batch_id.left == 0,
        .samples = window_samples(&window),
    };

    window_add_reported(rows->sql, &window, ranges);
    stored_batches_add_window(stored_batches, &stored);
}

bool file_store_find_stored_batches(Store *store, const Pfleet__ImportCheck *check,
                                    StoredBatches *stored_batches, GError **error)
{
    Sql *sql = file_store(store)->sql;

    Filter keeps_all = {0};
    g_autoptr(IdResolver) resolver = resolver_new(sql, &keeps_all);
    g_autoptr(GArray) ranges = time_ranges_new();

    sql_begin_reading(sql);
    for (size_t i = 0; i < check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = check->batches[i];
        if (receipts_contain(sql, batch->host, batch->start_ns + batch->clock_offset_ns,
                             batch->id)) {
            stored_batches_add_receipt(stored_batches, i);
        }
    }
    ExpiryCutoffs cutoffs = cutoffs_read(sql);
    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT; level++) {
        TimeRange starts = stored_batches_starts(stored_batches, level, &cutoffs);
        g_auto(SqlRows) rows =
            windows_select(sql, (WindowRange){level, starts.start_ns, starts.end_ns});
        while (sql_check_cancelled(sql) && sql_next(&rows)) {
            add_window(&rows, resolver, ranges, stored_batches);
        }
    }

    return sql_end_reading(sql, error);
}
