#include "store/clickhouse/format/metadata.h"

#include "base/error.h"

void metadata_put(GString *rows, MetadataRow fact)
{
    PUT_NUMBERS(rows, fact.kind, fact.key, fact.rank);
    put_array(rows, fact.numbers, fact.count);
}

void metadata_write(Cluster *cluster, MetadataRow fact)
{
    g_autoptr(GString) row = g_string_new(NULL);

    metadata_put(row, fact);
    cluster_insert(cluster, "facts", row);
}

void latest_put(GString *rows, Latest latest)
{
    metadata_put(rows,
                 (MetadataRow){METADATA_HOST, latest.host, recency(latest.start_ns, latest.end_ns),
                               METADATA_NUMBERS(latest.start_ns, latest.end_ns, latest.interval_ns,
                                                latest.host_info)});
}

static int64_t moment_in(const MetadataRow *fact, size_t index)
{
    return (int64_t)MIN(metadata_row_number(fact, index), END_OF_TIME_NS);
}

Latest latest_of(const MetadataRow *fact)
{
    return (Latest){fact->key, moment_in(fact, 0), moment_in(fact, 1), moment_in(fact, 2),
                    metadata_row_number(fact, 3)};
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

// The rows of the format are spread over all shards, so some are missing if a shard has lost data.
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

Metadata *metadata_read(Cluster *cluster, unsigned kinds)
{
    Metadata *metadata = g_new(Metadata, 1);
    g_autoptr(Ids) wanted = ids_new();

    kinds |= METADATA_BIT(METADATA_FORMAT) | METADATA_BIT(METADATA_CUTOFF);
    metadata->arena = arena_new();
    for (unsigned kind = 0; kind < METADATA_KIND_COUNT; kind++) {
        metadata->of[kind] = g_array_new(false, false, sizeof(MetadataRow));
        if ((kinds & METADATA_BIT(kind)) != 0) {
            ids_add(wanted, kind);
        }
    }
    g_autofree char *is_wanted = among_sql("sort", wanted);
    g_auto(Rows) rows = cluster_query(cluster,
                                      "SELECT sort, key, max(rank), argMax(numbers, rank) "
                                      "FROM facts@ WHERE %s GROUP BY sort, key ORDER BY key",
                                      is_wanted);
    while (rows_next(&rows)) {
        MetadataRow fact = {.kind = (MetadataKind)(cursor_u64(&rows.row) % METADATA_KIND_COUNT)};
        fact.key = cursor_u64(&rows.row);
        fact.rank = cursor_u64(&rows.row);
        Cursor numbers = read_array(&rows.row);
        fact.numbers = numbers.left > 0 ? memcpy(arena_alloc(metadata->arena, numbers.left),
                                                 numbers.at, numbers.left)
                                        : NULL;
        fact.count = numbers.left / sizeof(uint64_t);
        g_array_append_val(metadata->of[fact.kind], fact);
    }
    check_format(cluster, metadata->of[METADATA_FORMAT]);
    return metadata;
}

void metadata_free(Metadata *metadata)
{
    for (unsigned kind = 0; kind < METADATA_KIND_COUNT; kind++) {
        g_array_unref(metadata->of[kind]);
    }
    arena_free(metadata->arena);
    g_free(metadata);
}

static int compare_keys(const void *a, const void *b)
{
    return ids_compare(&((const MetadataRow *)a)->key, &((const MetadataRow *)b)->key);
}

const MetadataRow *metadata_find(const Metadata *metadata, MetadataKind kind, uint64_t key)
{
    static const MetadataRow none;
    GArray *all = metadata->of[kind];
    unsigned index = 0;

    return g_array_binary_search(all, &(MetadataRow){.key = key}, compare_keys, &index)
               ? &g_array_index(all, MetadataRow, index)
               : &none;
}

int64_t metadata_cutoff_ns(const Metadata *metadata, int kind)
{
    return rank_as_moment(metadata_find(metadata, METADATA_CUTOFF, (uint64_t)kind));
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
    const MetadataRow *fact = metadata_find(metadata, METADATA_CUTOFF, (uint64_t)kind);

    return is_within(GRACE_NS, now_ns, moment_in(fact, 0)) ? moment_in(fact, 1)
                                                           : metadata_cutoff_ns(metadata, kind);
}

int64_t metadata_first_start_ns(const Metadata *metadata)
{
    return earliness(rank_as_moment(metadata_find(metadata, METADATA_FIRST, 0)));
}
