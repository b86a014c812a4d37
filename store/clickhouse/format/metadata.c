#include "store/clickhouse/format/metadata.h"

#include "base/error.h"

struct Facts {
    Arena *arena;
    GArray *by_sort[FACT_SORT_COUNT];
};

void fact_put(GString *rows, Fact fact)
{
    PUT_NUMBERS(rows, fact.sort, fact.key, fact.rank);
    put_array(rows, fact.numbers, fact.count);
}

void fact_write(Cluster *cluster, Fact fact)
{
    g_autoptr(GString) row = g_string_new(NULL);

    fact_put(row, fact);
    cluster_insert(cluster, "facts", row);
}

void latest_put(GString *rows, Latest latest)
{
    fact_put(rows, (Fact){FACT_HOST, latest.host, recency(latest.start_ns, latest.end_ns),
                          FACT_NUMBERS(latest.start_ns, latest.end_ns, latest.interval_ns,
                                       latest.origin)});
}

static int64_t moment_in(const Fact *fact, size_t index)
{
    return (int64_t)MIN(fact_number(fact, index), END_OF_TIME_NS);
}

Latest latest_of(const Fact *fact)
{
    return (Latest){fact->key, moment_in(fact, 0), moment_in(fact, 1), moment_in(fact, 2),
                    fact_number(fact, 3)};
}

Latest latest_read(Cursor *row)
{
    Latest latest = {.host = cursor_u64(row)};

    latest.start_ns = read_moment(row);
    latest.end_ns = read_moment(row);
    latest.interval_ns = read_moment(row);
    latest.origin = cursor_u64(row);
    return latest;
}

bool facts_check_version(uint64_t version, GError **error)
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
        facts_check_version(g_array_index(slots, Fact, i).rank, cluster_failure(cluster));
    }
    if (slots->len < FACT_SLOTS) {
        error_set(
            cluster_failure(cluster), ERROR_FAILED,
            "part of the ClickHouse database is gone: a shard has lost its data, or has left "
            "the cluster\nhint: bring it back, or start afresh with another --clickhouse-database");
    }
}

Facts *facts_read(Cluster *cluster, unsigned sorts)
{
    Facts *facts = g_new(Facts, 1);
    g_autoptr(Ids) wanted = ids_new();

    facts->arena = arena_new();
    for (unsigned sort = 0; sort < FACT_SORT_COUNT; sort++) {
        facts->by_sort[sort] = g_array_new(false, false, sizeof(Fact));
        if (sort == FACT_FORMAT || sort == FACT_HORIZON || (sorts & FACT_BIT(sort)) != 0) {
            ids_add(wanted, sort);
        }
    }
    g_autofree char *is_wanted = among_sql("sort", wanted);
    g_auto(Rows) rows = cluster_query(cluster,
                                      "SELECT sort, key, max(rank), argMax(numbers, rank) "
                                      "FROM facts@ WHERE %s GROUP BY sort, key ORDER BY key",
                                      is_wanted);
    while (rows_next(&rows)) {
        Fact fact = {.sort = (FactSort)(cursor_u64(&rows.row) % FACT_SORT_COUNT)};
        fact.key = cursor_u64(&rows.row);
        fact.rank = cursor_u64(&rows.row);
        Cursor numbers = read_array(&rows.row);
        fact.numbers = numbers.left > 0 ? memcpy(arena_alloc(facts->arena, numbers.left),
                                                 numbers.at, numbers.left)
                                        : NULL;
        fact.count = numbers.left / sizeof(uint64_t);
        g_array_append_val(facts->by_sort[fact.sort], fact);
    }
    check_format(cluster, facts->by_sort[FACT_FORMAT]);
    return facts;
}

void facts_free(Facts *facts)
{
    for (unsigned sort = 0; sort < FACT_SORT_COUNT; sort++) {
        g_array_unref(facts->by_sort[sort]);
    }
    arena_free(facts->arena);
    g_free(facts);
}

const GArray *facts_of(const Facts *facts, FactSort sort)
{
    return facts->by_sort[sort];
}

static int compare_keys(const void *a, const void *b)
{
    const Fact *first = a;
    const Fact *second = b;

    return (first->key > second->key) - (first->key < second->key);
}

const Fact *facts_find(const Facts *facts, FactSort sort, uint64_t key)
{
    static const Fact none;
    GArray *all = facts->by_sort[sort];
    unsigned index = 0;

    return g_array_binary_search(all, &(Fact){.key = key}, compare_keys, &index)
               ? &g_array_index(all, Fact, index)
               : &none;
}

int64_t facts_horizon_ns(const Facts *facts, int kind)
{
    return (int64_t)MIN(facts_find(facts, FACT_HORIZON, (uint64_t)kind)->rank, END_OF_TIME_NS);
}

Horizons facts_horizons(const Facts *facts)
{
    Horizons horizons;

    // They are written together, but shards may be read while only some have theirs.
    for (int tier = TIER_COUNT - 1; tier >= 0; tier--) {
        horizons.of[tier] =
            MAX(facts_horizon_ns(facts, tier), tier < TIER_YEAR ? horizons.of[tier + 1] : 0);
    }
    return horizons;
}

int64_t facts_settled_horizon_ns(const Facts *facts, int kind, int64_t now_ns)
{
    const Fact *fact = facts_find(facts, FACT_HORIZON, (uint64_t)kind);

    return is_within(GRACE_NS, now_ns, moment_in(fact, 0)) ? moment_in(fact, 1)
                                                           : facts_horizon_ns(facts, kind);
}

uint32_t facts_shelf(const Facts *facts, int kind, int64_t start_ns)
{
    return shelf_of(kind, MAX(start_ns, facts_horizon_ns(facts, kind)));
}
