#include "store/sqlite/read/replay_batch.h"

#include "base/flat_map.h"
#include "store/notices.h"
#include "store/sqlite/format/blob.h"
#include "store/sqlite/format/reported.h"
#include "store/sqlite/format/tree.h"

struct PartReader {
    Sql *sql;
    IdResolver *resolver;
    Tree tree;
    Blob blob;
    BatchBuilder *builder; // these two are of the part in hand
    FlatMap stacks;        // by node and build
};

PartReader *part_reader_new(Sql *sql, IdResolver *resolver)
{
    PartReader reader = {.sql = sql, .resolver = resolver, .blob = blob_new()};

    return g_memdup2(&reader, sizeof reader);
}

void part_reader_free(PartReader *reader)
{
    blob_clear(&reader->blob);
    tree_clear(&reader->tree);
    g_free(reader);
}

// Only a leaf's site tells the build of a function that has a name.
static uint32_t add_function(PartReader *reader, uint32_t node, uint32_t build_id)
{
    IdResolver *resolver = reader->resolver;
    const Tree *tree = &reader->tree;
    const Function *function =
        resolver_function(resolver, tree->frames[tree->nodes[node].frame].function);
    FunctionInfo facts = {
        .kind = (Pfleet__Kind)function->symbol.kind,
        .dso = resolver_text(resolver, function->dso),
        .build_id = function->start != 0 ? resolver_text(resolver, function->symbol.build_id)
                                         : resolver_name_text(resolver, build_id),
        .name = resolver_text(resolver,
                              function->start != 0 ? function->suffix : function->symbol.name),
        .start = function->start,
        .name_is_suffix = true,
    };

    return batch_add_function(reader->builder, &facts);
}

static uint32_t add_stack(PartReader *reader, uint32_t leaf, uint32_t build_id)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    uint32_t stack = 0;

    for (uint32_t node = leaf; node != 0 && stack == 0; node = reader->tree.nodes[node].parent) {
        stack = FLAT_MAP_GET(&reader->stacks, node, node == leaf ? build_id : 0);
        g_array_append_vals(path, &node, stack == 0);
    }
    for (size_t i = path->len; i-- > 0;) {
        uint32_t node = g_array_index(path, uint32_t, i);
        uint32_t build = i == 0 ? build_id : 0;
        stack = batch_add_stack(reader->builder, stack, add_function(reader, node, build));
        *FLAT_MAP_PUT(&reader->stacks, node, build) = stack;
    }
    return stack;
}

static uint32_t add_task(PartReader *reader, const BlobTask *task)
{
    const uint32_t *program = resolver_program(reader->resolver, task->program)->of;
    TaskInfo facts = {task->pid,
                      task->tid,
                      resolver_name_text(reader->resolver, task->comm),
                      resolver_text(reader->resolver, program[KEY_EXE]),
                      resolver_text(reader->resolver, program[KEY_BUILD_ID]),
                      resolver_text(reader->resolver, program[KEY_CGROUP])};

    return memcmp(task, &(BlobTask){0}, sizeof *task) != 0 ? batch_add_task(reader->builder, &facts)
                                                           : 0;
}

static void add_samples(PartReader *reader, uint32_t series)
{
    const Blob *blob = &reader->blob;
    const Tree *tree = &reader->tree;
    g_autofree uint32_t *tasks = g_new(uint32_t, blob->tasks->len + 1);

    for (size_t i = 0; i < blob->tasks->len; i++) {
        tasks[i] = add_task(reader, &g_array_index(blob->tasks, BlobTask, i));
    }
    for (size_t i = 0; i < blob->count && sql_ok(reader->sql); i++) {
        uint64_t frame = blob->leaf[i] <= tree->frame_count ? blob->leaf[i] : 0;
        uint32_t node = ordinals_find(&tree->node_ordinals, frame, blob->stack[i]);
        const TreeSite *site =
            &tree->sites[ordinals_find(&tree->site_ordinals, frame, blob->site[i])];
        if (node == 0) {
            sql_fail_damaged(reader->sql, "a stack is missing");
        } else if (blob->samples[i] == 0) {
            sql_fail(reader->sql, "a stack weighs more than 64 bits can hold in a batch");
        } else {
            SampleKey key = {series, tasks[blob->task[i]], add_stack(reader, node, site->build_id)};
            key.site =
                site->frame != 0
                    ? batch_add_site(reader->builder, site->address,
                                     resolver_name_text(reader->resolver, site->file), site->line)
                    : 0;
            batch_add_samples(reader->builder, key, blob->samples[i], blob->weight[i]);
        }
    }
}

static void add_series(PartReader *reader, const Part *part)
{
    Cursor list = part->window->series;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.tree == part->tree || (series.tree == 0 && part->is_first)) {
            const EventName *event = resolver_event(reader->resolver, series.event);
            uint32_t number =
                batch_add_series(reader->builder, event->name, event->unit, series.lost);
            if (series.tree != 0 && blob_read(reader->sql, window_blob_id(part->window, &series),
                                              BLOB_STACKS | BLOB_SITES, &reader->blob)) {
                add_samples(reader, number);
            }
        }
    }
}

static void add_counters_and_notices(PartReader *reader, Window window)
{
    for (CounterReading reading = {0}; counter_reading_next(&window.counters, &reading);) {
        const EventName *event = resolver_event(reader->resolver, reading.event);
        Pfleet__Counter *counter = batch_add_counter(reader->builder, event->name, event->unit);
        counter->status = reading.status;
        counter->value = (uint64_t)reading.value;
        counter->raw = (uint64_t)reading.raw;
        counter->enabled_ns = (uint64_t)reading.enabled_ns;
        counter->running_ns = (uint64_t)reading.running_ns;
        if ((reading.value | reading.raw | reading.enabled_ns | reading.running_ns) > UINT64_MAX) {
            sql_fail(reader->sql, "a counter is larger than 64 bits can hold in a batch");
        }
    }
    while (window.notices.left > 0) {
        uint32_t entry = (uint32_t)cursor_varint(&window.notices);
        notice_add_to_batch(resolver_name_text(reader->resolver, entry), reader->builder);
    }
}

static void add_reported(PartReader *reader, const Window *window)
{
    g_autoptr(GArray) ranges = time_ranges_new();

    if (!window_add_reported(window, ranges)) {
        sql_fail_damaged(reader->sql, "a window's times");
    }
    for (guint i = 0; i < ranges->len && window_is_rolled_up(window); i++) {
        TimeRange range = g_array_index(ranges, TimeRange, i);
        batch_add_reported(reader->builder, range.start_ns, range.end_ns);
    }
}

static BatchBuilder *start_batch(PartReader *reader, const Part *part, const ReplayOptions *options)
{
    const HostInfo *host_info =
        &resolver_host_info(reader->resolver, part->window->host_info)->facts;
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    g_strv_builder_addv(labels, (const char **)options->labels ?: (const char *[]){NULL});
    for (const char *const *pair = host_info->labels; *pair != NULL; pair += 2) {
        g_autofree char *label = g_strconcat(pair[0], "=", pair[1], NULL);
        bool is_replaced = false;
        for (char *const *own = options->labels; own != NULL && *own != NULL; own++) {
            is_replaced |= strncmp(*own, label, strlen(pair[0]) + 1) == 0;
        }
        if (!is_replaced) {
            g_strv_builder_add(labels, label);
        }
    }
    g_auto(GStrv) list = g_strv_builder_end(labels);
    HostMetadata host = {options->host ?: host_info->host,
                         list,
                         host_info->kernel,
                         host_info->cpu_model,
                         host_info->cpu_count,
                         host_info->version,
                         host_info->of_command};
    // A later part with no duration and no interval would count as data without a time.
    int64_t duration_ns = part->window->duration_ns;
    int64_t later_ns = MIN(duration_ns, part->window->interval_ns == 0);

    return batch_builder_new(&host, part->window->start_ns,
                             (uint64_t)(part->is_first ? duration_ns : later_ns));
}

BatchBuilder *part_read(PartReader *reader, const Part *part, const ReplayOptions *options)
{
    reader->builder = start_batch(reader, part, options);
    if (part->tree != reader->tree.id) {
        tree_clear(&reader->tree);
        reader->tree = tree_read(reader->sql, part->tree, true, true);
    }
    reader->stacks = flat_map_new(2);
    add_series(reader, part);
    flat_map_clear(&reader->stacks);
    if (part->is_first) {
        add_counters_and_notices(reader, *part->window);
        add_reported(reader, part->window);
    }
    return g_steal_pointer(&reader->builder);
}
