#include "aggregator/store/sqlite/ingest.h"

#include <inttypes.h>

#include "aggregator/store/sqlite/blob.h"
#include "aggregator/store/sqlite/readings.h"
#include "base/text.h"
#include "base/tuple_table.h"
#include "proto/batch_check.h"

// The arrays give the store's ids by the batch's numbers.
typedef struct {
    Sql *sql;
    Dictionary *dictionary;
    Forest *forest;
    const Pfleet__Batch *batch;
    ProtobufCBinaryData *strings;
    uint32_t *names;
    uint32_t *functions;
    uint32_t *nodes;
    TreeWriter *tree; // NULL until a sample needs it
} Ingest;

static void ingest_clear(Ingest *ingest)
{
    g_free(ingest->nodes);
    g_free(ingest->functions);
    g_free(ingest->names);
    g_free(ingest->strings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ingest, ingest_clear)

static uint32_t name_id(Ingest *ingest, uint32_t string)
{
    if (ingest->names[string] == 0) {
        const ProtobufCBinaryData *bytes = &ingest->strings[string];
        ingest->names[string] = dictionary_name(ingest->dictionary, bytes->data, bytes->len);
    }
    return ingest->names[string];
}

static char *text_of(const Ingest *ingest, uint32_t string)
{
    return text_from_bytes(ingest->strings[string].data, ingest->strings[string].len);
}

static uint32_t event_id(Ingest *ingest, uint32_t event, uint32_t unit)
{
    return dictionary_event(ingest->dictionary, name_id(ingest, event), name_id(ingest, unit));
}

static uint32_t function_id(Ingest *ingest, size_t row)
{
    const Pfleet__Functions *functions = ingest->batch->functions;
    const Pfleet__Binaries *binaries = ingest->batch->binaries;
    uint32_t binary = functions->binary[row] - 1;
    FunctionKey key = {
        .kind = functions->kind[row],
        .dso = name_id(ingest, binaries->name[binary]),
        .sym = name_id(ingest, functions->name[row]),
    };

    if (key.sym == 0 && functions->start[row] != 0) {
        g_autofree char *dso = text_of(ingest, binaries->name[binary]);
        g_autofree char *sym = g_strdup_printf("%s+0x%" PRIx64, dso, functions->start[row]);
        key.sym = dictionary_name(ingest->dictionary, sym, strlen(sym));
        key.build_id = name_id(ingest, binaries->build_id[binary]);
        key.start = functions->start[row];
    }
    return dictionary_function(ingest->dictionary, &key);
}

// Hosts that run the same code should share a tree: the label "service", or else the host's name
// without its digits, is the best guess at that.
static char *host_group(const Ingest *ingest)
{
    const Pfleet__Host *host = ingest->batch->host;

    for (size_t i = 0; i < host->n_label_keys; i++) {
        g_autofree char *key = text_of(ingest, host->label_keys[i]);
        if (strcmp(key, "service") == 0) {
            return text_of(ingest, host->label_values[i]);
        }
    }
    g_autofree char *name = text_of(ingest, host->name);
    g_auto(GStrv) pieces = g_strsplit_set(name, "0123456789", -1);
    return g_strjoinv("", pieces);
}

static void plant_stacks(Ingest *ingest)
{
    const Pfleet__Batch *batch = ingest->batch;
    const Pfleet__Stacks *stacks = batch->stacks;
    g_autofree char *group = host_group(ingest);

    ingest->tree = forest_tree(ingest->forest, group, batch->start_ns);
    ingest->functions = g_new0(uint32_t, batch->functions->n_kind + 1);
    ingest->nodes = g_new0(uint32_t, stacks->n_parent + 1);
    for (size_t i = 0; i < batch->functions->n_kind; i++) {
        ingest->functions[i + 1] = function_id(ingest, i);
    }
    for (size_t i = 0; i < stacks->n_parent; i++) {
        TreeNode node = {ingest->nodes[stacks->parent[i]], ingest->functions[stacks->function[i]]};
        ingest->nodes[i + 1] = tree_writer_node(ingest->tree, node);
    }
}

static uint32_t site_ordinal(Ingest *ingest, uint32_t stack, uint32_t site)
{
    const Pfleet__Batch *batch = ingest->batch;

    if (site == 0) {
        return 0;
    }
    uint32_t leaf = batch->stacks->function[stack - 1];
    uint32_t binary = batch->functions->binary[leaf - 1];
    TreeSite key = {
        .address = batch->sites->address[site - 1],
        .function = ingest->functions[leaf],
        .build_id = name_id(ingest, batch->binaries->build_id[binary - 1]),
        .file = name_id(ingest, batch->sites->file[site - 1]),
        .line = batch->sites->line[site - 1],
    };
    return tree_writer_site(ingest->tree, &key);
}

static BlobTask describe_task(Ingest *ingest, uint32_t task)
{
    const Pfleet__Tasks *tasks = ingest->batch->tasks;

    if (task == 0) {
        return (BlobTask){0};
    }
    ProgramKey program = {
        .comm = name_id(ingest, tasks->comm[task - 1]),
        .exe = name_id(ingest, tasks->exe[task - 1]),
        .build_id = name_id(ingest, tasks->build_id[task - 1]),
        .cgroup = name_id(ingest, tasks->cgroup[task - 1]),
    };
    return (BlobTask){tasks->pid[task - 1], tasks->tid[task - 1],
                      dictionary_program(ingest->dictionary, &program)};
}

static void store_samples(Ingest *ingest, const Pfleet__SampleSeries *series,
                          SeriesReading *reading)
{
    g_autoptr(TupleTable) tasks = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));
    g_auto(Blob) blob = blob_new();

    if (ingest->tree == NULL) {
        plant_stacks(ingest);
    }
    for (size_t i = 0; i < series->n_count; i++) {
        bool is_new_task = false;
        BlobRow row = {
            .node = ingest->nodes[series->stack[i]],
            .site = site_ordinal(ingest, series->stack[i], series->site[i]),
            .task = tuple_table_intern(tasks, &series->task[i], &is_new_task),
            .count = series->count[i],
            .weight = series->weight[i],
        };
        if (is_new_task) {
            BlobTask task = describe_task(ingest, series->task[i]);
            g_array_append_val(blob.tasks, task);
        }
        g_array_append_val(blob.rows, row);
        reading->samples += row.count;
    }
    reading->tree = tree_writer_id(ingest->tree);
    reading->blob = blob_write(ingest->sql, &blob);
}

static GString *store_series(Ingest *ingest)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < ingest->batch->n_samples; i++) {
        const Pfleet__SampleSeries *series = ingest->batch->samples[i];
        SeriesReading reading = {event_id(ingest, series->event, series->unit), series->lost};
        if (series->n_count > 0) {
            store_samples(ingest, series, &reading);
        }
        series_reading_put(list, &reading);
    }
    if (ingest->tree != NULL) {
        tree_writer_flush(ingest->tree);
    }
    return list;
}

static GString *pack_counters(Ingest *ingest)
{
    GString *list = g_string_new(NULL);
    CounterReading before = {0};

    for (size_t i = 0; i < ingest->batch->n_counters; i++) {
        const Pfleet__Counter *counter = ingest->batch->counters[i];
        CounterReading reading = {
            .event = event_id(ingest, counter->event, counter->unit),
            .status = counter->status,
            .value = counter->value,
            .raw = counter->raw,
            .enabled_ns = counter->enabled_ns,
            .running_ns = counter->running_ns,
        };
        counter_reading_put(list, &reading, &before);
        before = reading;
    }
    return list;
}

static GString *pack_notices(Ingest *ingest)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < ingest->batch->n_notices; i++) {
        if (ingest->batch->notices[i] != 0) {
            put_varint(list, name_id(ingest, ingest->batch->notices[i]));
        }
    }
    return list;
}

static uint32_t origin_id(Ingest *ingest)
{
    const Pfleet__Host *host = ingest->batch->host;
    g_autoptr(GString) labels = g_string_new(NULL);

    for (size_t i = 0; i < host->n_label_keys; i++) {
        put_varint(labels, name_id(ingest, host->label_keys[i]));
        put_varint(labels, name_id(ingest, host->label_values[i]));
    }
    OriginKey key = {
        .host = name_id(ingest, host->name),
        .labels = labels,
        .kernel = name_id(ingest, host->kernel),
        .cpu_model = name_id(ingest, host->cpu_model),
        .cpu_count = host->cpu_count,
        .version = name_id(ingest, host->version),
    };
    return dictionary_origin(ingest->dictionary, &key);
}

// How much the spool's running total has grown. A spool that is new to this host has been cloned or
// renamed, and what it dropped under its other name has been counted there.
static int64_t newly_dropped(Ingest *ingest, uint32_t host)
{
    SqlValue spool = sql_int((int64_t)ingest->batch->spool_id);
    int64_t total = (int64_t)ingest->batch->dropped_batches;

    if (total == 0) {
        return 0;
    }
    int64_t known = SQL_NUMBER(ingest->sql,
                               "SELECT dropped_batches FROM spools WHERE id = ? "
                               "ORDER BY host = ? DESC, dropped_batches DESC",
                               spool, sql_int(host));
    SQL_RUN(ingest->sql,
            "INSERT INTO spools (id, host, dropped_batches) VALUES (?1, ?2, ?3) "
            "ON CONFLICT DO UPDATE SET dropped_batches = ?3 WHERE dropped_batches < ?3",
            spool, sql_int(host), sql_int(total));
    return total - CLAMP(known, 0, total);
}

static void store_new_batch(Ingest *ingest, uint32_t host)
{
    const Pfleet__Batch *batch = ingest->batch;
    uint32_t origin = origin_id(ingest);
    g_autoptr(GString) notices = pack_notices(ingest);
    g_autoptr(GString) series = store_series(ingest);
    g_autoptr(GString) counters = pack_counters(ingest);
    SqlValue duration = sql_int((int64_t)batch->duration_ns);
    SqlValue interval = sql_int((int64_t)batch->interval_ns);

    SQL_RUN(ingest->sql,
            "INSERT INTO batches (start_ns, host, id, duration_ns, interval_ns, origin, "
            "dropped_batches, instance, clock_offset_ns, notices, series, counters) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            sql_int(batch->start_ns), sql_int(host), sql_blob(batch->id.data, batch->id.len),
            duration, interval, sql_int(origin), sql_int(newly_dropped(ingest, host)),
            sql_int((int64_t)batch->instance), sql_int(batch->clock_offset_ns),
            sql_blob(notices->str, notices->len), sql_blob(series->str, series->len),
            sql_blob(counters->str, counters->len));
    SQL_RUN(ingest->sql,
            "INSERT INTO hosts (host, start_ns, duration_ns, interval_ns, origin) "
            "VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (host) DO UPDATE "
            "SET (start_ns, duration_ns, interval_ns, origin) = (?2, ?3, ?4, ?5) "
            "WHERE (?2, ?3) >= (start_ns, duration_ns)",
            sql_int(host), sql_int(batch->start_ns), duration, interval, sql_int(origin));
    SQL_RUN(ingest->sql, "DELETE FROM retired WHERE host = ?", sql_int(host));
}

// Copies of a batch may have been corrected differently, or not at all.
static bool is_known(Sql *sql, const Pfleet__Batch *batch, uint32_t host)
{
    return SQL_NUMBER(sql,
                      "SELECT 1 FROM batches WHERE start_ns IN (?1, ?2) AND host = ?3 AND id = ?4 "
                      "UNION ALL SELECT 1 FROM batches WHERE clock_offset_ns != 0 "
                      "AND start_ns + clock_offset_ns = ?2 AND host = ?3 AND id = ?4",
                      sql_int(batch->start_ns), sql_int(batch->start_ns + batch->clock_offset_ns),
                      sql_int(host), sql_blob(batch->id.data, batch->id.len));
}

void ingest_batch(Sql *sql, Dictionary *dictionary, Forest *forest, const Pfleet__Batch *batch)
{
    g_auto(Ingest) ingest = {
        .sql = sql,
        .dictionary = dictionary,
        .forest = forest,
        .batch = batch,
        .strings = batch_strings(batch),
        .names = g_new0(uint32_t, batch->strings->n_lengths + 1),
    };
    uint32_t host = name_id(&ingest, batch->host->name);

    if (!is_known(sql, batch, host)) {
        store_new_batch(&ingest, host);
    }
}
