// The table `facts`: the little that changes in a store whose other rows never do.
//
// Of the rows with one kind and key, that of the greatest rank holds. So writers need no order
// among them, and writing a row twice does no harm.
#pragma once

#include "store/clickhouse/client/cluster.h"
#include "store/clickhouse/format/partition.h"

enum {
    FORMAT_VERSION = 2,
    METADATA_SLOTS = 256, // keys that reach every shard
};

// These numbers are stored.
typedef enum {
    // clang-format off
    //                    key          rank                   numbers
    METADATA_FORMAT,   // slot         version
    METADATA_PROBE,    // slot         when
    METADATA_CUTOFF,   // ExpiryKind   cutoff                 when it moved, the settled one before
    METADATA_MANIFEST, // 0            generation             its runs
    METADATA_CLAIM,    // 0            when                   the aggregator that does maintenance
    METADATA_SWEEP,    // 0            how far names have expired
    METADATA_FIRST,    // 0            earliness
    METADATA_HOST,     // host         recency of its batch   start, end, interval, host info
    METADATA_RETIRED,  // host         above METADATA_HOST's then
    METADATA_DROPS,    // their hash   earliness              spool, total, host
    METADATA_SYMBOLS,  // build        SYMBOLS_PLAIN or so
    METADATA_REVOKED,  // its hash     1                      the public key
    METADATA_LANGUAGE, // 0            1 + the start of the last batch that gave a function one
    // clang-format on
    METADATA_KIND_COUNT,
} MetadataKind;

enum {
    SYMBOLS_PLAIN = 1,
    SYMBOLS_WITH_TWINS,
};

#define METADATA_BIT(kind) (1U << (kind))

// With earliness() as its rank, the row with the earliest start wins; the same function turns that
// rank back into the start. With recency(), the row of the latest batch wins.
static inline int64_t earliness(int64_t start_ns)
{
    return END_OF_TIME_NS - start_ns;
}

static inline uint64_t recency(int64_t start_ns, int64_t end_ns)
{
    return (uint64_t)start_ns * 2 + (end_ns > start_ns);
}

typedef struct {
    MetadataKind kind;
    uint64_t key;
    uint64_t rank;
    const uint64_t *numbers;
    size_t count;
} MetadataRow;

#define METADATA_NUMBERS(...) (const uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__} / 8

// 0 past the last.
static inline uint64_t metadata_row_number(const MetadataRow *fact, size_t index)
{
    return index < fact->count ? fact->numbers[index] : 0;
}

static inline int64_t rank_as_moment(const MetadataRow *fact)
{
    return (int64_t)MIN(fact->rank, END_OF_TIME_NS);
}

void metadata_put(GString *rows, MetadataRow fact);
void metadata_write(Cluster *cluster, MetadataRow fact);

// A host's latest batch, as METADATA_HOST tells of it.
typedef struct {
    uint64_t host;
    int64_t start_ns;
    int64_t end_ns;
    int64_t interval_ns;
    uint64_t host_info;
} Latest;

void latest_put(GString *rows, Latest latest);
Latest latest_of(const MetadataRow *fact);

// The same from the table `windows`, grouped by host and host info.
#define LATEST_COLUMNS                                                                             \
    "host, max(last_start_ns), max(last_end_ns), argMax(interval_ns, last_start_ns), origin"
Latest latest_read(Cursor *row);

typedef struct {
    Arena *arena;
    GArray *of[METADATA_KIND_COUNT]; // MetadataRow, sorted by key
} Metadata;

// Reads the cutoffs, and the kinds in a mask of METADATA_BIT(). It fails if a shard is down or has
// lost its data, or if the format is newer than ours.
Metadata *metadata_read(Cluster *cluster, unsigned kinds);
void metadata_free(Metadata *metadata);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metadata, metadata_free)

bool metadata_check_version(uint64_t version, GError **error);

// Returns a row of rank 0 if there is no such row.
const MetadataRow *metadata_find(const Metadata *metadata, MetadataKind kind, uint64_t key);

int64_t metadata_cutoff_ns(const Metadata *metadata, int kind);
ExpiryCutoffs metadata_cutoffs(const Metadata *metadata);

// The latest cutoff that is old enough for every query and write in progress to know of it.
int64_t metadata_settled_cutoff_ns(const Metadata *metadata, int kind, int64_t now_ns);

// The start of the earliest batch that was ever stored. The metadata must include METADATA_FIRST.
int64_t metadata_first_start_ns(const Metadata *metadata);
