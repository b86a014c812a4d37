// The table `facts`: the little that changes in a store whose other rows never do.
//
// Of the rows with one sort and key, that of the greatest rank holds. So writers need no order
// among them, and writing a fact twice does no harm.
#pragma once

#include "store/clickhouse/client/cluster.h"
#include "store/clickhouse/format/partition.h"

enum {
    FORMAT_VERSION = 1,
    FACT_SLOTS = 256, // keys that reach every shard
};

// These numbers are stored.
typedef enum {
    //               key             rank                   numbers
    FACT_FORMAT,   // slot            version
    FACT_PROBE,    // slot            when
    FACT_HORIZON,  // kind            horizon                when it moved, the settled one before
    FACT_MANIFEST, // 0               generation             its runs
    FACT_CLAIM,    // 0               when                   the aggregator that does the upkeep
    FACT_SWEEP,    // 0               how far names have expired
    FACT_FIRST,    // 0               earliness
    FACT_HOST,     // host            recency of its batch   start, end, interval, origin
    FACT_RETIRED,  // host            above FACT_HOST's then
    FACT_DROPS,    // their hash      earliness              spool, total, host
    FACT_SYMBOLS,  // build           SYMBOLS_PLAIN or so
    FACT_REVOKED,  // its hash        1                      the public key
    FACT_SORT_COUNT,
} FactSort;

enum {
    SYMBOLS_PLAIN = 1,
    SYMBOLS_WITH_TWINS,
};

#define FACT_BIT(sort) (1U << (sort))

// Ranks by which the earliest start holds, or the latest batch. The first undoes itself.
static inline int64_t earliness(int64_t start_ns)
{
    return END_OF_TIME_NS - start_ns;
}

static inline uint64_t recency(int64_t start_ns, int64_t end_ns)
{
    return (uint64_t)start_ns * 2 + (end_ns > start_ns);
}

typedef struct {
    FactSort sort;
    uint64_t key;
    uint64_t rank;
    const uint64_t *numbers;
    size_t count;
} Fact;

#define FACT_NUMBERS(...) (const uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__} / 8

// 0 past the last.
static inline uint64_t fact_number(const Fact *fact, size_t index)
{
    return index < fact->count ? fact->numbers[index] : 0;
}

void fact_put(GString *rows, Fact fact);
void fact_write(Cluster *cluster, Fact fact);

// A host's latest batch, as FACT_HOST tells of it.
typedef struct {
    uint64_t host;
    int64_t start_ns;
    int64_t end_ns;
    int64_t interval_ns;
    uint64_t origin;
} Latest;

void latest_put(GString *rows, Latest latest);
Latest latest_of(const Fact *fact);

// The same from the table `windows`, grouped by host and origin.
#define LATEST_COLUMNS                                                                             \
    "host, max(last_start_ns), max(last_end_ns), argMax(interval_ns, last_start_ns), origin"
Latest latest_read(Cursor *row);

typedef struct Facts Facts;

// The horizons, and the facts of some other sorts. It fails if a shard is down or has lost its
// data, or if the format is newer than ours.
Facts *facts_read(Cluster *cluster, unsigned sorts);
void facts_free(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)

bool facts_check_version(uint64_t version, GError **error);

// An array of Fact, by key.
const GArray *facts_of(const Facts *facts, FactSort sort);

// One of rank 0 if there is none.
const Fact *facts_find(const Facts *facts, FactSort sort, uint64_t key);

int64_t facts_horizon_ns(const Facts *facts, int kind);
Horizons facts_horizons(const Facts *facts);

// A horizon that every query and write in progress knows of.
int64_t facts_settled_horizon_ns(const Facts *facts, int kind, int64_t now_ns);

// Where a row of a kind and a start goes.
uint32_t facts_shelf(const Facts *facts, int kind, int64_t start_ns);
