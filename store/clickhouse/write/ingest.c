#include "store/clickhouse/write/ingest.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse/format/batch_rows.h"
#include "store/maintenance/expiry.h"

#define GROUP_TIME_MAX_NS (GRACE_NS / 2)

enum {
    PARTITIONS_AT_ONCE = 32, // servers refuse an insert into many partitions
    FRAMES_MAX = 1 << 27,    // in all the rows of a batch, each of which has its stack written out
};

// What is written of a batch unless it has a receipt already.
typedef struct {
    uint64_t batch;
    uint64_t period; // of its start before correction, which all its copies share
    uint32_t receipt_partition;
    GString *window;
    GString *metadata;
} PendingBatch;

struct Ingest {
    Cluster *cluster;
    InsertBuffer buffer;

    // Of the current group.
    Metadata *cutoffs; // NULL before its first batch
    int64_t began_ns;
    GArray *pending;
    Ids *partitions;
};

static void pending_clear(void *item)
{
    g_string_free(((PendingBatch *)item)->window, true);
    g_string_free(((PendingBatch *)item)->metadata, true);
}

Ingest *ingest_new(Cluster *cluster)
{
    Ingest *ingest = g_new(Ingest, 1);

    *ingest = (Ingest){cluster, insert_buffer_new(cluster),
                       .pending = g_array_new(false, false, sizeof(PendingBatch)),
                       .partitions = ids_new()};
    g_array_set_clear_func(ingest->pending, pending_clear);
    return ingest;
}

void ingest_free(Ingest *ingest)
{
    insert_buffer_clear(&ingest->buffer);
    g_clear_pointer(&ingest->cutoffs, metadata_free);
    g_array_unref(ingest->pending);
    g_array_unref(ingest->partitions);
    g_free(ingest);
}

static bool check_batch(const Ingest *ingest, const Pfleet__Batch *batch, GError **error)
{
    ExpiryCutoffs cutoffs = metadata_cutoffs(ingest->cutoffs);

    if (!expiry_check_batch(&cutoffs, batch, error)) {
        return false;
    }
    return batch_frame_count(batch) <= FRAMES_MAX ||
           fail(error, ERROR_INVALID,
                "the batch's samples have more than %s frames in all\nhint: use a shorter "
                "--interval",
                sum_format_grouped(FRAMES_MAX).text);
}

bool ingest_add(Ingest *ingest, const Pfleet__Batch *batch, GError **error)
{
    if (ingest->partitions->len >= PARTITIONS_AT_ONCE) {
        ingest_commit(ingest);
    }
    if (ingest->pending->len == 0) {
        g_clear_pointer(&ingest->cutoffs, metadata_free);
        ingest->began_ns = clock_monotonic_ns();
        ingest->cutoffs = metadata_read(ingest->cluster, 0);
    }
    if (!cluster_ok(ingest->cluster) || !check_batch(ingest, batch, error)) {
        return !cluster_ok(ingest->cluster);
    }
    insert_buffer_turn_to(&ingest->buffer, MAX(batch->start_ns, clock_wall_ns()) / NS_PER_DAY);

    int kind = batch->capture[0] != '\0' ? KIND_CAPTURES : TIER_BATCH;
    uint32_t partition =
        partition_of(kind, MAX(batch->start_ns, metadata_cutoff_ns(ingest->cutoffs, kind)));
    PendingBatch pending = {
        .period = minute_of(batch->start_ns + batch->clock_offset_ns),
        .receipt_partition = partition_of(KIND_RECEIPTS, batch->start_ns),
        .window = g_string_new(NULL),
        .metadata = g_string_new(NULL),
    };
    pending.batch =
        batch_rows_put(&ingest->buffer, batch, partition, pending.window, pending.metadata);
    g_array_append_val(ingest->pending, pending);
    ids_add(ingest->partitions, partition);
    ids_sort(ingest->partitions);
    return true;
}

static PendingBatch *pending_at(const Ingest *ingest, size_t index)
{
    return &g_array_index(ingest->pending, PendingBatch, index);
}

FlatMap receipts_find(Cluster *cluster, Ids *periods, const Ids *batches)
{
    FlatMap receipts = flat_map_new(2);

    ids_sort(periods);

    g_autofree char *is_period = among_sql("period", periods);
    g_autofree char *is_batch = among_sql("batch", batches);
    g_autoptr(Ids) found =
        cluster_ids(cluster, "SELECT batch FROM receipts@ WHERE %s AND %s", is_period, is_batch);
    for (size_t i = 0; i < found->len; i++) {
        id_set_add(&receipts, ids_at(found, i));
    }
    return receipts;
}

// Readers count the copies of a batch once anyway. Receipts keep out a copy of a batch that has
// been deleted, and one whose time was corrected differently.
static FlatMap find_receipts(const Ingest *ingest)
{
    g_autoptr(Ids) periods = ids_new();
    g_autoptr(Ids) batches = ids_new();

    for (size_t i = 0; i < ingest->pending->len; i++) {
        ids_add(periods, pending_at(ingest, i)->period);
        ids_add(batches, pending_at(ingest, i)->batch);
    }
    return receipts_find(ingest->cluster, periods, batches);
}

static void write_group(Ingest *ingest)
{
    Cluster *cluster = ingest->cluster;
    g_auto(FlatMap) stored = find_receipts(ingest);
    g_autoptr(GString) windows = g_string_new(NULL);
    g_autoptr(GString) metadata = g_string_new(NULL);
    g_autoptr(GString) receipts = g_string_new(NULL);

    for (size_t i = 0; i < ingest->pending->len; i++) {
        const PendingBatch *pending = pending_at(ingest, i);
        if (id_set_add(&stored, pending->batch)) {
            g_string_append_len(windows, pending->window->str, (gssize)pending->window->len);
            g_string_append_len(metadata, pending->metadata->str, (gssize)pending->metadata->len);
            PUT_NUMBERS(receipts, pending->receipt_partition, pending->period, pending->batch);
        }
    }
    if (windows->len == 0) {
        g_string_truncate(ingest->buffer.samples, 0);
    }
    insert_buffer_flush(&ingest->buffer);
    if (clock_monotonic_ns() - ingest->began_ns > GROUP_TIME_MAX_NS) {
        error_set(cluster_failure(cluster), ERROR_FAILED,
                  "ClickHouse is too slow\nhint: see its servers' load and logs");
    }
    cluster_insert(cluster, "windows", windows);
    cluster_insert(cluster, "facts", metadata);
    cluster_insert(cluster, "receipts", receipts);
}

void ingest_commit(Ingest *ingest)
{
    if (ingest->pending->len > 0) {
        write_group(ingest);
    }
    g_array_set_size(ingest->pending, 0);
    g_array_set_size(ingest->partitions, 0);
}
