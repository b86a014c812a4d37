#include "store/clickhouse/format/metadata.h"

#include "base/error.h"

struct Metadata {
    Arena *arena;
    GArray *by_sort[METADATA_KIND_COUNT];
};

void metadata_put(GString *rows, MetadataRow record)
{
    PUT_NUMBERS(rows, record.sort, record.key, record.rank);
    put_array(rows, record.numbers, record.count);
}

void metadata_write(Cluster *cluster, MetadataRow record)
{
    g_autoptr(GString) row = g_string_new(NULL);

    metadata_put(row, record);
    cluster_insert(cluster, "facts", row);
}

void latest_put(GString *rows, Latest latest)
{
    metadata_put(rows,
                 (MetadataRow){METADATA_HOST, latest.host, recency(latest.start_ns, latest.end_ns),
                               METADATA_NUMBERS(latest.start_ns, latest.end_ns, latest.interval_ns,
                                                latest.host_info)});
}

static int64_t moment_in(const MetadataRow *record, size_t index)
{
    return (int64_t)MIN(metadata_row_number(record, index), END_OF_TIME_NS);
}

Latest latest_of(const MetadataRow *record)
{
    return (Latest){record->key, moment_in(record, 0), moment_in(record, 1), moment_in(record, 2),
                    metadata_row_number(record, 3)};
}

Latest latest_read(Cursor *row)
{
    Latest latest = {.host = cursor_u64(row)};

    latest.start_ns = read_moment(row);
    latest.end_ns = read_moment(row);
    latest.interval_ns = read_moment(row);
    latest.host_info = cursor_u64(row);
    return latest;
}

bool metadata_check_version(uint64_t version, GError **error)
{
    return version <= FORMAT_VERSION ||
           fail(error, ERROR_UNSUPPORTED,
                "the ClickHouse database has format %" PRIu64 ", and this pfleet knows only %d\n"
                "hint: upgrade pfleet-aggregator",
                version, FORMAT_VERSION);
}

// The format is written once, in pieces to every shard, so what has lost a shard shows here.
static void check_format(Cluster *cluster, const GArray *slots)
{
    for (size_t i = 0; i < slots->len; i++) {
        metadata_check_version(g_array_index(slots, MetadataRow, i).rank, cluster_failure(cluster));
    }
    if (slots->len < METADATA_SLOTS) {
        error_set(
            cluster_failure(cluster), ERROR_FAILED,
            "part of the ClickHouse database is gone: a shard has lost its data, or has left "
            "the cluster\nhint: bring it back, or start afresh with another --clickhouse-database");
    }
}

Metadata *metadata_read(Cluster *cluster, unsigned sorts)
{
    Metadata *metadata = g_new(Metadata, 1);
    g_autoptr(Ids) wanted = ids_new();

    metadata->arena = arena_new();
    for (unsigned sort = 0; sort < METADATA_KIND_COUNT; sort++) {
        metadata->by_sort[sort] = g_array_new(false, false, sizeof(MetadataRow));
        if (sort == METADATA_FORMAT || sort == METADATA_CUTOFF ||
            (sorts & METADATA_BIT(sort)) != 0) {
            ids_add(wanted, sort);
        }
    }
    g_autofree char *is_wanted = among_sql("sort", wanted);
    g_auto(Rows) rows = cluster_query(cluster,
                                      "SELECT sort, key, max(rank), argMax(numbers, rank) "
                                      "FROM facts@ WHERE %s GROUP BY sort, key ORDER BY key",
                                      is_wanted);
    while (rows_next(&rows)) {
        MetadataRow record = {.sort = (MetadataKind)(cursor_u64(&rows.row) % METADATA_KIND_COUNT)};
        record.key = cursor_u64(&rows.row);
        record.rank = cursor_u64(&rows.row);
        Cursor numbers = read_array(&rows.row);
        record.numbers = numbers.left > 0 ? memcpy(arena_alloc(metadata->arena, numbers.left),
                                                   numbers.at, numbers.left)
                                          : NULL;
        record.count = numbers.left / sizeof(uint64_t);
        g_array_append_val(metadata->by_sort[record.sort], record);
    }
    check_format(cluster, metadata->by_sort[METADATA_FORMAT]);
    return metadata;
}

void metadata_free(Metadata *metadata)
{
    for (unsigned sort = 0; sort < METADATA_KIND_COUNT; sort++) {
        g_array_unref(metadata->by_sort[sort]);
    }
    arena_free(metadata->arena);
    g_free(metadata);
}

const GArray *metadata_of(const Metadata *metadata, MetadataKind sort)
{
    return metadata->by_sort[sort];
}

static int compare_keys(const void *a, const void *b)
{
    const MetadataRow *first = a;
    const MetadataRow *second = b;

    return (first->key > second->key) - (first->key < second->key);
}

const MetadataRow *metadata_find(const Metadata *metadata, MetadataKind sort, uint64_t key)
{
    static const MetadataRow none;
    GArray *all = metadata->by_sort[sort];
    unsigned index = 0;

    return g_array_binary_search(all, &(MetadataRow){.key = key}, compare_keys, &index)
               ? &g_array_index(all, MetadataRow, index)
               : &none;
}

int64_t metadata_cutoff_ns(const Metadata *metadata, int kind)
{
    return (int64_t)MIN(metadata_find(metadata, METADATA_CUTOFF, (uint64_t)kind)->rank,
                        END_OF_TIME_NS);
}

ExpiryCutoffs metadata_cutoffs(const Metadata *metadata)
{
    ExpiryCutoffs cutoffs;

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        cutoffs.of[kind] = metadata_cutoff_ns(metadata, kind);
    }
    // They are written together, but shards may be read while only some have theirs.
    for (int tier = TIER_YEAR - 1; tier >= 0; tier--) {
        cutoffs.of[tier] = MAX(cutoffs.of[tier], cutoffs.of[tier + 1]);
    }
    return cutoffs;
}

int64_t metadata_settled_cutoff_ns(const Metadata *metadata, int kind, int64_t now_ns)
{
    const MetadataRow *record = metadata_find(metadata, METADATA_CUTOFF, (uint64_t)kind);

    return is_within(GRACE_NS, now_ns, moment_in(record, 0)) ? moment_in(record, 1)
                                                             : metadata_cutoff_ns(metadata, kind);
}

uint32_t metadata_partition(const Metadata *metadata, int kind, int64_t start_ns)
{
    return partition_of(kind, MAX(start_ns, metadata_cutoff_ns(metadata, kind)));
}
