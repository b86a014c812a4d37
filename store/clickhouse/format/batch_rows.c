#include "store/clickhouse/format/batch_rows.h"

#include <xxhash.h>

#include "base/tuple_table.h"
#include "model/batch_check.h"
#include "store/clickhouse/format/schema.h"
#include "store/key_values.h"
#include "store/notices.h"
#include "store/time_ranges.h"

typedef struct {
    uint64_t function;
    uint64_t owner; // the nearest function that is not inlined
    uint64_t call;  // where its parent called it
    uint32_t rank;  // in the order of a walk from the root
    bool is_truncated;
} StackIds;

typedef struct {
    uint64_t thread;
    uint64_t comm;
    uint64_t program;
} TaskIds;

typedef struct {
    uint64_t key; // the event
    uint64_t samples;
    uint64_t lost;
    uint64_t truncated;
    uint64_t weight_low;
    uint64_t weight_high;
} SeriesTotal;

typedef struct {
    InsertBuffer *buffer;
    const Pfleet__Batch *batch;
    uint32_t partition;
    uint64_t window_id;
    uint64_t capture;
    uint64_t host;
    uint64_t host_info;
    BatchEntries *entries;
    bool has_call_sites;
    bool has_languages;

    // By the batch's numbers.
    StackIds *nodes;
    TaskIds *tasks;
} BatchRows;

static const char *text_of(const BatchRows *rows, uint32_t string)
{
    return batch_entries_string(rows->entries, string);
}

static uint64_t add_host_info(BatchRows *rows)
{
    const Pfleet__Host *host = rows->batch->host;
    ShortText cpu_count = sum_format(host->cpu_count);
    const char *parts[HOST_INFO_LABELS + 2 * BATCH_LABELS_MAX] = {
        [HOST_INFO_HOST] = text_of(rows, host->name),
        [HOST_INFO_KERNEL] = text_of(rows, host->kernel),
        [HOST_INFO_CPU_MODEL] = text_of(rows, host->cpu_model),
        [HOST_INFO_VERSION] = batch_entries_version(rows->entries),
        [HOST_INFO_CPU_COUNT] = cpu_count.text,
        [HOST_INFO_OF_COMMAND] = host->of_command ? "1" : "",
    };
    size_t count = HOST_INFO_LABELS;

    for (size_t i = 0; i < host->n_label_keys; i++) {
        parts[count++] = text_of(rows, host->label_keys[i]);
        parts[count++] = text_of(rows, host->label_values[i]);
    }
    return insert_buffer_entry(rows->buffer, ENTRY_HOST_INFO, parts, count);
}

static uint64_t *add_functions(BatchRows *rows)
{
    const Pfleet__Functions *functions = rows->batch->functions;
    const Pfleet__Binaries *binaries = rows->batch->binaries;
    uint64_t *ids = g_new0(uint64_t, functions->n_kind + 1);

    for (size_t i = 0; i < functions->n_kind; i++) {
        uint32_t binary = functions->binary[i] - 1;
        uint64_t start = functions->start[i];
        const char *language = batch_entries_language(rows->entries, (uint32_t)i + 1);
        g_autofree char *kind =
            g_strconcat((char[]){(char)('0' + functions->kind[i]), '\0'}, language, NULL);
        rows->has_languages |= *language != '\0';
        ids[i + 1] = INSERT_BUFFER_ENTRY(rows->buffer, ENTRY_FUNCTION, kind,
                                         text_of(rows, binaries->name[binary]),
                                         text_of(rows, functions->name[i]),
                                         text_of(rows, start != 0 ? binaries->build_id[binary] : 0),
                                         start != 0 ? sum_format(start).text : "");
    }
    return ids;
}

// Numbers the stacks depth first. Rows in that order share many frames with the row before, and so
// compress well.
static void rank_nodes(const Pfleet__Stacks *stacks, StackIds *nodes)
{
    g_autofree uint32_t *sizes = g_new0(uint32_t, stacks->n_parent + 1);
    g_autofree uint32_t *next_ranks = g_new0(uint32_t, stacks->n_parent + 1);

    for (size_t node = stacks->n_parent; node > 0; node--) {
        sizes[stacks->parent[node - 1]] += ++sizes[node];
    }
    for (size_t node = 1; node <= stacks->n_parent; node++) {
        nodes[node].rank = next_ranks[stacks->parent[node - 1]];
        next_ranks[stacks->parent[node - 1]] += sizes[node];
        next_ranks[node] = nodes[node].rank + 1;
    }
}

// The entry for a site in the function at the end of a stack. Only that of a call has its line and
// address; a sample has columns for them, or else every instruction would be an entry.
static uint64_t add_source(BatchRows *rows, uint32_t stack, uint32_t number, bool is_call)
{
    BatchSite site = batch_site(rows->batch, stack, number, is_call);
    uint64_t numbers[SOURCE_PARTS] = {
        [SOURCE_START_LINE] = site.start_line,
        [SOURCE_LINE] = is_call ? site.line : 0,
        [SOURCE_ADDRESS] = is_call ? site.address : 0,
    };
    const char *parts[SOURCE_PARTS] = {text_of(rows, site.build_id), text_of(rows, site.file)};
    ShortText digits[SOURCE_PARTS];
    size_t count = SOURCE_START_LINE;

    for (size_t i = SOURCE_START_LINE; i < SOURCE_PARTS; i++) {
        digits[i] = sum_format(numbers[i]);
        parts[i] = digits[i].text;
        count = numbers[i] != 0 ? i + 1 : count;
    }
    return insert_buffer_entry(rows->buffer, ENTRY_SOURCE, parts, count);
}

static uint64_t add_call(BatchRows *rows, size_t row)
{
    const Pfleet__Stacks *stacks = rows->batch->stacks;

    return add_source(rows, stacks->parent[row], OPTIONAL_CELL(stacks, call_site, row), true);
}

static StackIds *add_nodes(BatchRows *rows)
{
    const Pfleet__Stacks *stacks = rows->batch->stacks;
    g_autofree uint64_t *functions = add_functions(rows);
    StackIds *nodes = g_new0(StackIds, stacks->n_parent + 1);

    nodes[0].owner = ID_UNKNOWN_FUNCTION;
    for (size_t i = 0; i < stacks->n_parent; i++) {
        const StackIds *parent = &nodes[stacks->parent[i]];
        uint64_t function = functions[stacks->function[i]];
        Pfleet__Kind kind = rows->batch->functions->kind[stacks->function[i] - 1];
        nodes[i + 1] = (StackIds){
            .function = function,
            .owner = kind == PFLEET__KIND__INLINED ? parent->owner : function,
            .call = rows->has_call_sites && stacks->parent[i] != 0 ? add_call(rows, i) : 0,
            .is_truncated = parent->is_truncated || kind == PFLEET__KIND__TRUNCATED,
        };
    }
    rank_nodes(stacks, nodes);
    return nodes;
}

static TaskIds *add_tasks(BatchRows *rows)
{
    const Pfleet__Tasks *from = rows->batch->tasks;
    TaskIds *tasks = g_new0(TaskIds, from->n_pid + 1);

    for (uint32_t i = 0; i < from->n_pid; i++) {
        TaskEntries entries = batch_entries_task(rows->entries, i + 1);
        bool has_ids = task_has_ids(from->pid[i], from->tid[i], text_of(rows, from->comm[i]));
        tasks[i + 1] = (TaskIds){
            .thread = has_ids ? ((uint64_t)from->pid[i] << 32 | from->tid[i]) ^ THREAD_KNOWN : 0,
            .comm = INSERT_BUFFER_ENTRY(rows->buffer, ENTRY_NAME, entries.thread),
            .program = INSERT_BUFFER_ENTRY(rows->buffer, ENTRY_PROGRAM, text_of(rows, from->exe[i]),
                                           text_of(rows, from->build_id[i]),
                                           text_of(rows, from->cgroup[i]), entries.attributes, ""),
        };
    }
    return tasks;
}

uint64_t batch_frame_count(const Pfleet__Batch *batch)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, batch->stacks->n_parent + 1);
    uint64_t count = 0;

    for (size_t i = 0; i < batch->stacks->n_parent; i++) {
        depths[i + 1] = depths[batch->stacks->parent[i]] + 1;
    }
    for (size_t i = 0; i < batch->n_samples; i++) {
        for (size_t row = 0; row < batch->samples[i]->n_stack; row++) {
            count += depths[batch->samples[i]->stack[row]];
        }
    }
    return count;
}

// Writes the columns `frames` and `calls`, from the root down. The nth call leads from the nth
// frame to the next.
static void put_frames(const BatchRows *rows, uint32_t stack, GString *out)
{
    uint64_t frames[BATCH_DEPTH_MAX + 1];
    uint64_t calls[BATCH_DEPTH_MAX + 1]; // by callee
    size_t first = G_N_ELEMENTS(frames);

    for (; stack != 0; stack = rows->batch->stacks->parent[stack - 1]) {
        frames[--first] = rows->nodes[stack].function;
        calls[first] = rows->nodes[stack].call;
    }
    if (first == G_N_ELEMENTS(frames) || (frames[first] & ID_INLINED) != 0) {
        frames[--first] = ID_UNKNOWN_FUNCTION;
    }
    size_t depth = G_N_ELEMENTS(frames) - first;
    put_array(out, &frames[first], depth);
    put_array(out, &calls[first + 1], rows->has_call_sites ? depth - 1 : 0);
}

static void put_sample(BatchRows *rows, const Pfleet__SampleSeries *series, uint32_t row,
                       uint64_t event)
{
    const Pfleet__Batch *batch = rows->batch;
    const StackIds *node = &rows->nodes[series->stack[row]];
    const TaskIds *task = &rows->tasks[series->task[row]];
    uint32_t site = series->site[row];
    uint64_t source = add_source(rows, series->stack[row], site, false);
    GString *out = rows->buffer->samples;

    put_fixed(out, rows->partition, 4);
    put_fixed(out, rows->capture != 0 ? TIER_CAPTURED : TIER_BATCH, 1);
    put_fixed(out, minute_of(batch->start_ns), 4);
    PUT_NUMBERS(out, batch->start_ns, rows->capture, event, rows->host, rows->window_id,
                task->thread, task->comm, task->program, node->owner, source,
                site != 0 ? batch->sites->address[site - 1] : 0, series->count[row],
                HALVES(series->weight[row]));
    put_fixed(out, site != 0 ? batch->sites->line[site - 1] : 0, 4);
    put_fixed(out, node->is_truncated, 1);
    put_frames(rows, series->stack[row], out);
    insert_buffer_flush_if_full(rows->buffer);
}

static void put_series(BatchRows *rows, const Pfleet__SampleSeries *series, SeriesTotal *total)
{
    g_autoptr(Ids) order = ids_new();

    for (size_t row = 0; row < series->n_count; row++) {
        ids_add(order, (uint64_t)rows->nodes[series->stack[row]].rank << 32 | row);
    }
    ids_sort(order);
    total->lost += series->lost;
    for (size_t i = 0; i < order->len; i++) {
        uint32_t row = (uint32_t)ids_at(order, i);
        put_sample(rows, series, row, total->key);
        total->samples += series->count[row];
        total->truncated += rows->nodes[series->stack[row]].is_truncated ? series->count[row] : 0;
        total->weight_low += (uint32_t)series->weight[row];
        total->weight_high += series->weight[row] >> 32;
    }
}

static uint64_t add_event(BatchRows *rows, uint32_t name, const char *unit)
{
    return INSERT_BUFFER_ENTRY(rows->buffer, ENTRY_EVENT, text_of(rows, name), unit);
}

// Windows are added up only if their arrays line up, which `shape` tells.
static void put_shaping_array(GString *out, const Ids *numbers, uint64_t *shape)
{
    put_array(out, (const uint64_t *)numbers->data, numbers->len);
    *shape = XXH3_64bits_withSeed(numbers->data, numbers->len * sizeof(uint64_t), *shape);
}

static void put_all_series(BatchRows *rows, GString *arrays, uint64_t *shape)
{
    g_autoptr(TupleTable) totals = TUPLE_TABLE_NEW(SeriesTotal);
    g_autoptr(Ids) events = ids_new();

    for (size_t i = 0; i < rows->batch->n_samples; i++) {
        const Pfleet__SampleSeries *series = rows->batch->samples[i];
        uint64_t event = add_event(rows, series->event, batch_entries_unit(rows->entries, series));
        put_series(rows, series, tuple_table_put(totals, &event, NULL));
        ids_add(events, event);
    }
    ids_sort(events);
    put_shaping_array(arrays, events, shape);
    for (size_t field = 1; field < sizeof(SeriesTotal) / sizeof(uint64_t); field++) {
        put_varint(arrays, events->len);
        for (size_t i = 0; i < events->len; i++) {
            const uint64_t *fields = tuple_table_find(totals, &(uint64_t){ids_at(events, i)});
            PUT_NUMBERS(arrays, fields[field]);
        }
    }
}

// If a batch has two counters of one event, queries read only the first, so it does not count
// twice.
static void put_counters(BatchRows *rows, GString *arrays, uint64_t *shape)
{
    g_autoptr(Ids) events = ids_new();
    g_autoptr(Ids) statuses = ids_new();
    g_autoptr(Ids) halves = ids_new();

    for (size_t i = 0; i < rows->batch->n_counters; i++) {
        const Pfleet__Counter *counter = rows->batch->counters[i];
        uint64_t numbers[] = {HALVES(counter->value), HALVES(counter->raw),
                              HALVES(counter->enabled_ns), HALVES(counter->running_ns)};
        ids_add(events, add_event(rows, counter->event, text_of(rows, counter->unit)));
        ids_add(statuses, counter->status);
        g_array_append_vals(halves, numbers, G_N_ELEMENTS(numbers));
    }
    put_shaping_array(arrays, events, shape);
    put_shaping_array(arrays, statuses, shape);
    put_array(arrays, (const uint64_t *)halves->data, halves->len);
}

static void put_notices(BatchRows *rows, GString *arrays)
{
    g_autoptr(GPtrArray) entries = notice_entries(rows->batch);

    put_varint(arrays, entries->len);
    for (size_t i = 0; i < entries->len; i++) {
        uint64_t id = INSERT_BUFFER_ENTRY(rows->buffer, ENTRY_NAME, entries->pdata[i]);
        PUT_NUMBERS(arrays, id);
    }
}

static void put_reported(BatchRows *rows, Level level)
{
    g_autoptr(GArray) ranges = batch_listed_ranges(rows->batch);
    GString *out = rows->buffer->reported;

    if (ranges->len > 0) {
        PUT_NUMBERS(out, rows->partition, level, minute_of(rows->batch->start_ns), rows->host,
                    rows->window_id);
        for (int is_end = 0; is_end < 2; is_end++) {
            put_varint(out, ranges->len);
            for (guint i = 0; i < ranges->len; i++) {
                TimeRange range = g_array_index(ranges, TimeRange, i);
                PUT_NUMBERS(out, is_end ? range.end_ns : range.start_ns);
            }
        }
    }
}

uint64_t receipt_id(uint64_t host, int64_t original_ns, ProtobufCBinaryData id)
{
    return XXH3_64bits_withSeed(&host, sizeof host,
                                XXH3_64bits_withSeed(id.data, id.len, (uint64_t)original_ns));
}

static void put_window(BatchRows *rows, uint64_t receipt, GString *window)
{
    const Pfleet__Batch *batch = rows->batch;
    g_autoptr(GString) arrays = g_string_new(NULL);
    uint64_t shape = 0;
    bool is_timed = batch->duration_ns > 0 || batch->interval_ns > 0;
    Level level = rows->capture != 0 ? LEVEL_CAPTURE : LEVEL_BATCH;

    put_reported(rows, level);
    put_all_series(rows, arrays, &shape);
    put_counters(rows, arrays, &shape);
    put_notices(rows, arrays);
    put_array(arrays, &receipt, 1);
    put_array(arrays, &receipt, 0);

    PUT_NUMBERS(window, rows->partition, level, minute_of(batch->start_ns), rows->capture,
                rows->host, rows->window_id, receipt, rows->host_info, batch->instance, shape,
                is_timed, batch->start_ns, batch->start_ns, batch_end_ns(batch), batch->duration_ns,
                batch->interval_ns, batch->clock_offset_ns, 1);
    g_string_append_len(window, arrays->str, (gssize)arrays->len);
}

// Each total of dropped batches that a spool reports is a row, dated by the first batch with it.
static void put_facts(const BatchRows *rows, GString *facts)
{
    const Pfleet__Batch *batch = rows->batch;
    uint64_t drops[] = {batch->spool_id, batch->dropped_batches, rows->host};
    uint64_t rank = (uint64_t)earliness(batch->start_ns);

    if (rows->has_languages) {
        metadata_put(facts, (MetadataRow){METADATA_LANGUAGE, 0, (uint64_t)batch->start_ns + 1});
    }
    if (rows->capture != 0) {
        return;
    }
    latest_put(facts, (Latest){rows->host, batch->start_ns, batch_end_ns(batch),
                               (int64_t)batch->interval_ns, rows->host_info});
    metadata_put(facts, (MetadataRow){METADATA_FIRST, 0, rank});
    if (batch->dropped_batches > 0) {
        metadata_put(facts, (MetadataRow){METADATA_DROPS, XXH3_64bits(drops, sizeof drops), rank,
                                          drops, G_N_ELEMENTS(drops)});
    }
}

uint64_t batch_rows_put(InsertBuffer *buffer, const Pfleet__Batch *batch, uint32_t partition,
                        GString *window, GString *facts)
{
    g_autoptr(BatchEntries) entries = batch_entries_new(batch);
    BatchRows rows = {buffer,
                      batch,
                      partition,
                      random_id(),
                      .entries = entries,
                      .has_call_sites = batch_has_call_sites(batch)};

    rows.capture = INSERT_BUFFER_ENTRY(buffer, ENTRY_NAME, batch->capture);
    rows.host = INSERT_BUFFER_ENTRY(buffer, ENTRY_NAME, text_of(&rows, batch->host->name));
    rows.host_info = add_host_info(&rows);
    rows.nodes = add_nodes(&rows);
    rows.tasks = add_tasks(&rows);

    uint64_t receipt = receipt_id(rows.host, batch->start_ns + batch->clock_offset_ns, batch->id);
    put_window(&rows, receipt, window);
    put_facts(&rows, facts);
    g_free(rows.nodes);
    g_free(rows.tasks);
    return receipt;
}
