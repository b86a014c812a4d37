#include "store/clickhouse/client/cluster.h"

#include "base/error.h"
#include "store/clickhouse/client/connection.h"
#include "store/filter.h"

// Formats the variable arguments of the function in which it stands.
#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = g_strdup_vprintf(format, arguments);                                     \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

struct Cluster {
    const ClickHouseOptions *options;
    ClusterConnection *connection;
    size_t server;
    char *session;
    bool knows_server; // the next field is of the present server, and it has not failed since
    bool has_async_insert;
    int64_t timeout_ns;
    const Filter *filter;
    atomic_bool is_cancelled;
    GError *failure;

    // These are set in the clusters of cluster_on_each_server(), each of which keeps to one server.
    const Cluster *parent;
    ServerJob job;
    const void *job_context;
};

Cluster *cluster_new(const ClickHouseOptions *options)
{
    Cluster *cluster = g_new(Cluster, 1);

    *cluster = (Cluster){
        .options = options,
        .connection = connection_new(options),
        .server = (size_t)g_random_int_range(0, (int32_t)options->urls->len),
        .session = g_uuid_string_random(),
        .timeout_ns = CLUSTER_TIMEOUT_NS,
    };
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    connection_free(cluster->connection);
    g_free(cluster->session);
    g_clear_error(&cluster->failure);
    g_free(cluster);
}

const ClickHouseOptions *cluster_options(const Cluster *cluster)
{
    return cluster->options;
}

const char *cluster_url(const Cluster *cluster)
{
    return cluster->options->urls->pdata[cluster->server];
}

bool cluster_ok(const Cluster *cluster)
{
    return cluster->failure == NULL;
}

GError **cluster_failure(Cluster *cluster)
{
    return cluster_ok(cluster) ? &cluster->failure : NULL;
}

bool cluster_check(Cluster *cluster, GError **error)
{
    if (cluster_ok(cluster)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&cluster->failure));
    return false;
}

void cluster_cancel(Cluster *cluster)
{
    cluster->is_cancelled = true;
}

void cluster_set_timeout(Cluster *cluster, int64_t timeout_ns)
{
    cluster->timeout_ns = timeout_ns;
}

const Filter *cluster_watch_filter(Cluster *cluster, const Filter *filter)
{
    const Filter *before = cluster->filter;

    cluster->filter = filter;
    return before;
}

static bool check_wanted(const void *context, GError **error)
{
    const Cluster *cluster = context;

    if ((cluster->parent ?: cluster)->is_cancelled) {
        return fail(error, ERROR_FAILED, "the aggregator is stopping");
    }
    return cluster->filter == NULL || filter_check_alive(cluster->filter, error);
}

// Tries the next server only if the request surely did not arrive. After an unknown outcome the old
// session may still be busy, so a new one is started. An insert is never passed on, because its
// settings were chosen for one server.
static void send_request(Cluster *cluster, ClusterRequest request, GString *answer)
{
    size_t count = cluster->options->urls->len;

    request.timeout_ns = cluster->timeout_ns;
    request.check_wanted = check_wanted;
    request.context = cluster;
    for (size_t tries = cluster->parent != NULL || request.insert != NULL ? 1 : count;
         cluster_ok(cluster) && check_wanted(cluster, &cluster->failure); tries--) {
        request.url = cluster_url(cluster);
        RequestOutcome outcome =
            connection_send(cluster->connection, &request, answer, &cluster->failure);
        cluster->knows_server &= outcome == OUTCOME_DONE;
        if (outcome >= OUTCOME_UNKNOWN && cluster->parent == NULL) {
            cluster->server = (cluster->server + 1) % count;
            g_free(cluster->session);
            cluster->session = g_uuid_string_random();
        }
        if (outcome != OUTCOME_UNREACHED || tries == 1) {
            return;
        }
        g_clear_error(&cluster->failure);
    }
}

// Expands each "table@". It names the database too, since old servers forget the default one in
// some subqueries.
static GString *name_tables(const Cluster *cluster, const char *sql)
{
    GString *text = g_string_new(NULL);

    for (const char *end; (end = strchr(sql, '@')) != NULL; sql = end + 1) {
        const char *name = (char *)memrchr(sql, ' ', (size_t)(end - sql)) + 1;
        g_string_append_len(text, sql, name - sql);
        g_string_append_printf(text, "`%s`.%.*s%s", cluster->options->database, (int)(end - name),
                               name, cluster->options->urls->len > 1 ? "_all" : "");
    }
    return g_string_append(text, sql);
}

// A server sends a session's temporary tables to the shards with each query of that session. So
// only the statements that name such a table run in the session.
static Rows execute(Cluster *cluster, const char *sql, bool is_select)
{
    g_autoptr(GString) text = name_tables(cluster, sql);
    Rows rows = {cluster, g_string_new(NULL)};

    g_string_append(text, is_select ? " FORMAT RowBinary" : "");
    send_request(
        cluster,
        (ClusterRequest){.database = cluster->options->database,
                         .session = strstr(sql, " snapshot_") != NULL ? cluster->session : NULL,
                         .body = text,
                         .is_repeatable = is_select},
        rows.body);
    rows.row = cursor_over(rows.body->str, rows.body->len);
    return rows;
}

void rows_clear(Rows *rows)
{
    g_string_free(rows->body, true);
}

bool rows_next(Rows *rows)
{
    if (rows->row.failed) {
        error_set(cluster_failure(rows->cluster), ERROR_FAILED,
                  "the answer of %s is not as expected\nhint: check that it is ClickHouse, and "
                  "that only pfleet has changed the database",
                  cluster_url(rows->cluster));
    }
    return cluster_ok(rows->cluster) && rows->row.left > 0;
}

Rows cluster_query(Cluster *cluster, const char *format, ...)
{
    g_autofree char *sql = FORMATTED(format);

    return execute(cluster, sql, true);
}

void cluster_run(Cluster *cluster, const char *format, ...)
{
    g_autofree char *sql = FORMATTED(format);
    Rows none = execute(cluster, sql, false);

    rows_clear(&none);
}

Ids *cluster_ids(Cluster *cluster, const char *format, ...)
{
    g_autofree char *sql = FORMATTED(format);
    g_auto(Rows) rows = execute(cluster, sql, true);
    Ids *ids = ids_new();

    while (rows_next(&rows)) {
        ids_add(ids, cursor_u64(&rows.row));
    }
    return ids;
}

uint64_t cluster_number(Cluster *cluster, const char *format, ...)
{
    g_autofree char *sql = FORMATTED(format);
    g_auto(Rows) rows = execute(cluster, sql, true);

    return rows_next(&rows) ? cursor_u64(&rows.row) : 0;
}

// An asynchronous insert waits in the server's memory, and a profile can have it confirmed there.
// Old servers have no such inserts, and refuse a setting that they do not know.
static void learn_server(Cluster *cluster)
{
    if (!cluster->knows_server) {
        cluster->has_async_insert =
            cluster_number(cluster,
                           "SELECT count() FROM system.settings WHERE name = 'async_insert'") != 0;
        cluster->knows_server = cluster_ok(cluster);
    }
}

void cluster_insert(Cluster *cluster, const char *table, GString *rows)
{
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s@ FORMAT RowBinary", table);
    g_autoptr(GString) statement = name_tables(cluster, sql);
    g_autoptr(GString) answer = g_string_new(NULL);

    if (rows->len > 0) {
        learn_server(cluster);
        send_request(cluster,
                     (ClusterRequest){.database = cluster->options->database,
                                      .insert = statement->str,
                                      .has_async_insert = cluster->has_async_insert,
                                      .body = rows},
                     answer);
    }
    g_string_truncate(rows, 0);
}

static void *run_job(void *data)
{
    Cluster *server = data;

    server->job(server, server->job_context);
    return server;
}

void cluster_on_each_server(Cluster *cluster, ServerJob job, const void *context)
{
    size_t count = cluster_ok(cluster) ? cluster->options->urls->len : 0;
    g_autofree GThread **threads = g_new(GThread *, count);

    for (size_t i = 0; i < count; i++) {
        Cluster *server = cluster_new(cluster->options);
        server->server = i;
        server->parent = cluster;
        server->timeout_ns = cluster->timeout_ns;
        server->job = job;
        server->job_context = context;
        threads[i] = g_thread_new("clickhouse", run_job, server);
    }
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Cluster) server = g_thread_join(threads[i]);
        cluster_check(server, cluster_failure(cluster));
    }
}

// It looks first, because the user may lack the right to create a database.
void cluster_create_database(Cluster *server, const void *unused)
{
    const char *name = server->options->database;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GString) answer = g_string_new(NULL);

    g_string_printf(sql, "SELECT name FROM system.databases WHERE name = '%s'", name);
    send_request(server, (ClusterRequest){.body = sql}, answer);
    if (answer->len == 0) {
        g_string_printf(sql, "CREATE DATABASE IF NOT EXISTS `%s`", name);
        send_request(server, (ClusterRequest){.body = sql}, answer);
    }
}
