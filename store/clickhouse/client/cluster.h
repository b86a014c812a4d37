// Statements to a ClickHouse cluster, over HTTP. It is for one thread at a time.
//
// The first failure sticks: later statements do nothing and give no rows, so a caller checks once,
// at the end. In SQL, "table@" is the table across all shards, and "table" the server's own part.
#pragma once

#include "store/clickhouse/client/binary.h"
#include "store/clickhouse/client/options.h"
#include "store/clickhouse/client/sql.h"
#include "store/snapshot.h"

typedef struct Cluster Cluster;

Cluster *cluster_new(const ClickHouseOptions *options);
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

const ClickHouseOptions *cluster_options(const Cluster *cluster);

// The server that it now talks to. It moves on to the next when that one does not answer.
const char *cluster_url(const Cluster *cluster);

bool cluster_ok(const Cluster *cluster);

// Where a function that takes `GError **` can put a failure, unless there is one already.
GError **cluster_failure(Cluster *cluster);

// Hands over the failure, if there is one, after which statements run again.
bool cluster_check(Cluster *cluster, GError **error);

// Makes every statement fail soon, from now on. Any thread may call it.
void cluster_cancel(Cluster *cluster);

// Sets how long a statement may take. It starts as CLUSTER_TIMEOUT_NS.
#define CLUSTER_TIMEOUT_NS NS_PER_MINUTE
void cluster_set_timeout(Cluster *cluster, int64_t timeout_ns);

// From now on, a statement is stopped when the filter's query is cancelled or runs out of time.
// NULL ends that. Returns the filter that was watched before.
const Filter *cluster_watch_filter(Cluster *cluster, const Filter *filter);

typedef struct {
    Cluster *cluster;
    GString *body;
    Cursor row; // binary.h reads its columns
} Rows;

void rows_clear(Rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

// Whether another row follows. The format does not mark where a row ends, so the caller must read
// every column of each.
bool rows_next(Rows *rows);

Rows cluster_query(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cluster_run(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);

// The first column of a query, which is a UInt64.
Ids *cluster_ids(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);
uint64_t cluster_number(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Empties `rows`, and returns once every shard has its part. A failure may leave some of them in.
void cluster_insert(Cluster *cluster, const char *table, GString *rows);

// Does a job on every server at once, each on a thread and a connection of its own.
typedef void (*ServerJob)(Cluster *server, const void *context);
void cluster_on_each_server(Cluster *cluster, ServerJob job, const void *context);

// A ServerJob that creates the database, if the server lacks it.
void cluster_create_database(Cluster *server, const void *unused);
