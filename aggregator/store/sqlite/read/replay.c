// Turns windows back into batches.
#include <xxhash.h>

#include "aggregator/store/notices.h"
#include "aggregator/store/replay.h"
#include "aggregator/store/sqlite/format/blob.h"
#include "aggregator/store/sqlite/format/captures.h"
#include "aggregator/store/sqlite/format/reported.h"
#include "aggregator/store/sqlite/format/tree.h"
#include "aggregator/store/sqlite/handle.h"
#include "aggregator/store/sqlite/read/lexicon.h"
#include "aggregator/store/sqlite/read/ranges.h"
#include "base/flat_map.h"
#include "proto/batch_builder.h"

enum {
    WINDOWS_AT_ONCE = 100000
};

// A window's samples in one tree. The first part of a window has all else that it holds.
typedef struct {
    const Window *window;
    int64_t tree;
    bool is_first;
} Part;

typedef struct {
    Sql *sql;
    uint64_t identity; // the file's
    Lexicon *lexicon;
    Tree tree;
    Blob blob;
    const char *capture;   // of the range in hand; empty for the continuous data
    BatchBuilder *builder; // these two are of the part in hand
    FlatMap stacks;        // by node and build
} Replay;

// Only a leaf's site tells the build of a function that has a name.
static uint32_t add_function(Replay *replay, uint32_t node, uint32_t build_id)
{
    Lexicon *lexicon = replay->lexicon;
    const Tree *tree = &replay->tree;
    const Function *function =
        lexicon_function(lexicon, tree->frames[tree->nodes[node].frame].function);
    FunctionFacts facts = {
        .kind = (Pfleet__Kind)function->symbol.kind,
        .dso = lexicon_text(lexicon, function->dso),
        .build_id = function->start != 0 ? lexicon_text(lexicon, function->symbol.build_id)
                                         : lexicon_name_text(lexicon, build_id),
        .name =
            lexicon_text(lexicon, function->start != 0 ? function->suffix : function->symbol.name),
        .start = function->start,
        .name_is_suffix = true,
    };

    return batch_add_function(replay->builder, &facts);
}

static uint32_t add_stack(Replay *replay, uint32_t leaf, uint32_t build_id)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    uint32_t stack = 0;

    for (uint32_t node = leaf; node != 0 && stack == 0; node = replay->tree.nodes[node].parent) {
        stack = FLAT_MAP_GET(&replay->stacks, node, node == leaf ? build_id : 0);
        g_array_append_vals(path, &node, stack == 0);
    }
    for (size_t i = path->len; i-- > 0;) {
        uint32_t node = g_array_index(path, uint32_t, i);
        uint32_t build = i == 0 ? build_id : 0;
        stack = batch_add_stack(replay->builder, stack, add_function(replay, node, build));
        *FLAT_MAP_PUT(&replay->stacks, node, build) = stack;
    }
    return stack;
}

static uint32_t add_task(Replay *replay, const BlobTask *task)
{
    const uint32_t *program = lexicon_program(replay->lexicon, task->program)->of;
    TaskFacts facts = {task->pid,
                       task->tid,
                       lexicon_name_text(replay->lexicon, task->comm),
                       lexicon_text(replay->lexicon, program[KEY_EXE]),
                       lexicon_text(replay->lexicon, program[KEY_BUILD_ID]),
                       lexicon_text(replay->lexicon, program[KEY_CGROUP])};

    return memcmp(task, &(BlobTask){0}, sizeof *task) != 0 ? batch_add_task(replay->builder, &facts)
                                                           : 0;
}

static void add_samples(Replay *replay, uint32_t series)
{
    const Blob *blob = &replay->blob;
    const Tree *tree = &replay->tree;
    g_autofree uint32_t *tasks = g_new(uint32_t, blob->tasks->len + 1);

    for (size_t i = 0; i < blob->tasks->len; i++) {
        tasks[i] = add_task(replay, &g_array_index(blob->tasks, BlobTask, i));
    }
    for (size_t i = 0; i < blob->count && sql_ok(replay->sql); i++) {
        uint64_t frame = blob->leaf[i] <= tree->frame_count ? blob->leaf[i] : 0;
        uint32_t node = ordinals_find(&tree->node_ordinals, frame, blob->stack[i]);
        const TreeSite *site =
            &tree->sites[ordinals_find(&tree->site_ordinals, frame, blob->site[i])];
        if (node == 0) {
            sql_fail_damaged(replay->sql, "a stack is missing");
        } else if (blob->samples[i] == 0) {
            sql_fail(replay->sql, "a stack weighs more than 64 bits can hold in a batch");
        } else {
            SampleKey key = {series, tasks[blob->task[i]], add_stack(replay, node, site->build_id)};
            key.site =
                site->frame != 0
                    ? batch_add_site(replay->builder, site->address,
                                     lexicon_name_text(replay->lexicon, site->file), site->line)
                    : 0;
            batch_add_samples(replay->builder, key, blob->samples[i], blob->weight[i]);
        }
    }
}

static void add_series(Replay *replay, const Part *part)
{
    Cursor list = part->window->series;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.tree == part->tree || (series.tree == 0 && part->is_first)) {
            const EventName *event = lexicon_event(replay->lexicon, series.event);
            uint32_t number =
                batch_add_series(replay->builder, event->name, event->unit, series.lost);
            if (series.tree != 0 && blob_read(replay->sql, window_blob_id(part->window, &series),
                                              BLOB_STACKS | BLOB_SITES, &replay->blob)) {
                add_samples(replay, number);
            }
        }
    }
}

static void add_counters_and_notices(Replay *replay, Window window)
{
    for (CounterReading reading = {0}; counter_reading_next(&window.counters, &reading);) {
        const EventName *event = lexicon_event(replay->lexicon, reading.event);
        Pfleet__Counter *counter = batch_add_counter(replay->builder, event->name, event->unit);
        counter->status = reading.status;
        counter->value = (uint64_t)reading.value;
        counter->raw = (uint64_t)reading.raw;
        counter->enabled_ns = (uint64_t)reading.enabled_ns;
        counter->running_ns = (uint64_t)reading.running_ns;
        if ((reading.value | reading.raw | reading.enabled_ns | reading.running_ns) > UINT64_MAX) {
            sql_fail(replay->sql, "a counter is larger than 64 bits can hold in a batch");
        }
    }
    while (window.notices.left > 0) {
        uint32_t entry = (uint32_t)cursor_varint(&window.notices);
        notice_add_to_batch(lexicon_name_text(replay->lexicon, entry), replay->builder);
    }
}

static void add_reported(Replay *replay, const Window *window)
{
    g_autoptr(GArray) ranges = time_ranges_new();

    if (!window_add_reported(window, ranges)) {
        sql_fail_damaged(replay->sql, "a window's times");
    }
    bool is_plain =
        window->reported.left == 0 && window->start_ns + window->duration_ns == window->last_end_ns;
    for (guint i = 0; i < ranges->len && !is_plain; i++) {
        TimeRange range = g_array_index(ranges, TimeRange, i);
        batch_add_reported(replay->builder, range.start_ns, range.end_ns);
    }
}

static BatchBuilder *start_batch(Replay *replay, const Part *part, const ReplayOptions *options)
{
    const Origin *origin = &lexicon_origin(replay->lexicon, part->window->origin)->facts;
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    g_strv_builder_addv(labels, (const char **)options->labels ?: (const char *[]){NULL});
    for (const char *const *pair = origin->labels; *pair != NULL; pair += 2) {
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
    HostFacts host = {options->host ?: origin->host,
                      list,
                      origin->kernel,
                      origin->cpu_model,
                      origin->cpu_count,
                      origin->version,
                      origin->of_command};
    // A later part with no duration and no interval would count as data without a time.
    int64_t duration_ns = part->window->duration_ns;
    int64_t later_ns = MIN(duration_ns, part->window->interval_ns == 0);

    return batch_builder_new(&host, part->window->start_ns,
                             (uint64_t)(part->is_first ? duration_ns : later_ns));
}

// Every release must give a part the same id, or an import that is run again doubles the data. So
// it comes from the part's place in its file, and not from how a batch spells it. The totals tell
// apart windows that took one place in two copies of the file, or in turn.
static XXH128_hash_t derive_id(const Replay *replay, const Part *part)
{
    const Window *window = part->window;
    Cursor list = window->series;
    uint64_t samples = 0;
    uint64_t weight = 0;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        samples += series.tree == part->tree ? series.samples : 0;
        weight += series.tree == part->tree ? (uint64_t)series.weight : 0;
    }
    uint64_t facts[] = {window->level,
                        (uint64_t)window->start_ns,
                        (uint64_t)window->serial,
                        (uint64_t)part->tree,
                        samples,
                        weight};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        facts[i] = GUINT64_TO_LE(facts[i]);
    }
    return XXH3_128bits_withSeed(facts, sizeof facts, replay->identity);
}

static void finish_batch(const Replay *replay, const Part *part, Pfleet__Batch *batch)
{
    XXH128_hash_t id = derive_id(replay, part);

    XXH128_canonicalFromHash((XXH128_canonical_t *)batch->id.data, id);
    batch->interval_ns = (uint64_t)part->window->interval_ns;
    batch->capture = (char *)replay->capture;
    if (part->is_first && part->window->dropped_batches > 0) {
        // A window has what was newly dropped, which is the whole count of a spool of its own.
        batch->dropped_batches = MIN(part->window->dropped_batches, UINT32_MAX);
        batch->spool_id = id.low64;
    }
}

static bool replay_part(Replay *replay, const Part *part, const ReplayOptions *options,
                        GError **error)
{
    g_autoptr(BatchBuilder) builder = replay->builder = start_batch(replay, part, options);

    if (part->tree != replay->tree.id) {
        tree_clear(&replay->tree);
        replay->tree = tree_read(replay->sql, part->tree, true, true);
    }
    replay->stacks = flat_map_new(2);
    add_series(replay, part);
    flat_map_clear(&replay->stacks);
    if (part->is_first) {
        add_counters_and_notices(replay, *part->window);
        add_reported(replay, part->window);
    }
    Pfleet__Batch *batch = batch_builder_finish(builder);
    finish_batch(replay, part, batch);
    return sql_check(replay->sql, error) && options->sink(options->context, batch, error);
}

static int compare_parts(const void *a, const void *b)
{
    return (((const Part *)a)->tree > ((const Part *)b)->tree) -
           (((const Part *)a)->tree < ((const Part *)b)->tree);
}

// By tree, so that each is read once.
static GArray *list_parts(const GArray *windows)
{
    GArray *parts = g_array_new(false, false, sizeof(Part));

    for (size_t i = 0; i < windows->len; i++) {
        const Window *window = &g_array_index(windows, Window, i);
        size_t first = parts->len;
        Cursor list = window->series;
        for (SeriesReading series; series_reading_next(&list, &series);) {
            bool is_new = series.tree != 0;
            for (size_t j = first; j < parts->len; j++) {
                is_new &= g_array_index(parts, Part, j).tree != series.tree;
            }
            g_array_append_vals(parts, &(Part){window, series.tree, parts->len == first}, is_new);
        }
        g_array_append_vals(parts, &(Part){window, 0, true}, parts->len == first);
    }
    g_array_sort(parts, compare_parts);
    return parts;
}

static bool replay_range(Replay *replay, WindowRange range, const ReplayOptions *options,
                         GError **error)
{
    g_auto(SqlRows) rows = windows_select(replay->sql, range);

    for (bool has_more = true; has_more;) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GArray) windows = g_array_new(false, false, sizeof(Window));
        while (windows->len < WINDOWS_AT_ONCE && (has_more = sql_next(&rows))) {
            Window window = window_row(&rows, arena);
            g_array_append_val(windows, window);
        }
        g_autoptr(GArray) parts = list_parts(windows);
        for (size_t i = 0; i < parts->len; i++) {
            if (!replay_part(replay, &g_array_index(parts, Part, i), options, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool replay_captures(Replay *replay, const ReplayOptions *options, GError **error)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(replay->sql, "SELECT id, name FROM captures WHERE name NOTNULL");

    while (sql_next(&rows)) {
        WindowRange range = capture_range(replay->sql, (uint32_t)sql_column_int(&rows, 0));
        replay->capture = sql_column_text(&rows, 1);
        if (!replay_range(replay, range, options, error)) {
            return false;
        }
    }
    return true;
}

bool store_replay(Store *base, const ReplayOptions *options, int64_t *since_ns, GError **error)
{
    FileStore *store = file_store(base);
    Sql *sql = store->sql;
    Filter filter = {0};
    Replay replay = {sql, .lexicon = lexicon_new(sql, &filter), .blob = blob_new(), .capture = ""};
    bool succeeded = true;

    sql_begin_reading(sql);
    Marks marks = marks_read(sql);
    replay.identity = (uint64_t)marks.of[MARK_IDENTITY];
    g_autoptr(GArray) ranges = plan_finest_stacks(sql, &marks);
    for (size_t i = 0; i < ranges->len && succeeded; i++) {
        succeeded = replay_range(&replay, g_array_index(ranges, WindowRange, i), options, error);
    }
    succeeded = succeeded && replay_captures(&replay, options, error) && sql_check(sql, error);
    *since_ns = marks.of[TIER_1H];
    sql_end_reading(sql);
    blob_clear(&replay.blob);
    tree_clear(&replay.tree);
    lexicon_free(replay.lexicon);
    return succeeded;
}
