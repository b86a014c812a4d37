#include "aggregator/store/sqlite/scan.h"

#include "aggregator/store/sqlite/blob.h"
#include "aggregator/store/sqlite/readings.h"

enum {
    TALLIES_MAX = 1 << 20
};

#define TASK_LEFT_OUT UINT32_MAX

typedef struct {
    int64_t tree;
    int64_t blob;
    uint32_t window;
} BlobPlace;

typedef struct {
    uint32_t key; // the host's name
    Amount amount;
} HostAmount;

struct Scan {
    Slice *slice;
    const Grouping *grouping;
    uint32_t grouped; // a bit for each KeyId
    uint32_t needed;  // the same, with the keys of conditions
    double *bucket_factors;
    double *range_factors;
    TupleTable *contexts;
    TupleTable *tallies;
    TupleTable *hosts;
    Blob blob;
    uint64_t truncated;
};

static bool has_key(uint32_t keys, KeyId key)
{
    return (keys >> key & 1) != 0;
}

Scan *scan_new(Slice *slice, const Grouping *grouping)
{
    Scan *scan = g_new0(Scan, 1);

    scan->slice = slice;
    scan->grouping = grouping;
    for (size_t i = 0; i < grouping->key_count; i++) {
        scan->grouped |= 1U << grouping->keys[i].id;
    }
    scan->needed = scan->grouped;
    for (size_t i = 0; i < slice->filter.condition_count; i++) {
        scan->needed |= 1U << slice->filter.conditions[i].key.id;
    }
    scan->bucket_factors = windows_rate_factors(slice, grouping->bucket_ns, NULL);
    scan->range_factors = windows_rate_factors(slice, 0, NULL);
    scan->contexts = tuple_table_new(sizeof(Cells), sizeof(Cells));
    scan->tallies = TUPLE_TABLE_NEW(Tally);
    scan->hosts = TUPLE_TABLE_NEW(HostAmount);
    scan->blob = blob_new();
    return scan;
}

void scan_free(Scan *scan)
{
    blob_clear(&scan->blob);
    tuple_table_free(scan->hosts);
    tuple_table_free(scan->tallies);
    tuple_table_free(scan->contexts);
    g_free(scan->range_factors);
    g_free(scan->bucket_factors);
    g_free(scan);
}

Group scan_group(const Scan *scan, uint32_t context, const Function *owner, Source source)
{
    return (Group){
        .context = context,
        .dso = has_key(scan->grouped, KEY_DSO) ? owner->dso : 0,
        .symbol = has_key(scan->grouped, KEY_SYM) ? owner->symbol : (Symbol){0},
        .source.srcline = has_key(scan->grouped, KEY_SRCLINE) ? source.srcline : 0,
        .source.srcfile = has_key(scan->grouped, KEY_SRCFILE) ? source.srcfile : 0,
    };
}

// Fills in the cells whose keys are of a scope from `coarsest` on.
static void fill_cells(const Scan *scan, Cells *cells, KeyScope coarsest, const KeyValues *values)
{
    for (size_t i = 0; i < scan->grouping->key_count; i++) {
        const SortKey *key = &scan->grouping->keys[i];
        if (key->scope >= coarsest) {
            cells->at[i] = values->of[key->id];
        }
    }
}

Cells scan_cells(const Scan *scan, const Group *group)
{
    Cells cells = *(const Cells *)tuple_table_at(scan->contexts, group->context);
    KeyValues values = {0};

    values.of[KEY_DSO] = group->dso;
    values.of[KEY_SYM] = group->symbol.name;
    values.of[KEY_SRCLINE] = group->source.srcline;
    values.of[KEY_SRCFILE] = group->source.srcfile;
    fill_cells(scan, &cells, SCOPE_FUNCTION, &values);
    return cells;
}

static uint32_t task_context(Scan *scan, Cells cells, const BlobTask *task)
{
    Lexicon *lexicon = scan->slice->lexicon;
    KeyValues values = *lexicon_program(lexicon, task->program);
    bool has_ids = task->pid != 0 || task->tid != 0 || values.of[KEY_COMM] != 0; // idle has a name

    if (has_ids && (has_key(scan->needed, KEY_PID) || has_key(scan->needed, KEY_TID))) {
        values.of[KEY_PID] = lexicon_intern(lexicon, sum_format(task->pid).text);
        values.of[KEY_TID] = lexicon_intern(lexicon, sum_format(task->tid).text);
    }
    if (!lexicon_keeps(lexicon, SCOPE_TASK, &values)) {
        return TASK_LEFT_OUT;
    }
    fill_cells(scan, &cells, SCOPE_TASK, &values);
    return tuple_table_intern(scan->contexts, &cells, NULL);
}

// The context of each of the blob's tasks.
static uint32_t *task_contexts(Scan *scan, const Window *window)
{
    const GArray *tasks = scan->blob.tasks;
    Cells cells = window_cells(scan->slice, window, scan->grouping);
    uint32_t *contexts = g_new(uint32_t, tasks->len + 1);

    for (size_t i = 0; i < tasks->len; i++) {
        contexts[i] = task_context(scan, cells, &g_array_index(tasks, BlobTask, i));
    }
    return contexts;
}

static void tally_blob(Scan *scan, TreeView *view, uint32_t window_index)
{
    const Window *window = slice_window(scan->slice, window_index);
    g_autofree uint32_t *contexts = task_contexts(scan, window);
    HostAmount *host = tuple_table_put(scan->hosts, &window->origin->host, NULL);

    for (size_t i = 0; i < scan->blob.rows->len; i++) {
        const BlobRow *row = &g_array_index(scan->blob.rows, BlobRow, i);
        const ViewNode *node = &view->nodes[row->node];
        Tally wanted = {.key = {contexts[row->task], row->node}};
        if (wanted.key.context == TASK_LEFT_OUT || !node->kept ||
            (view->sites && !tree_view_source(view, row->node, row->site, &wanted.key.source))) {
            continue;
        }
        Tally *tally = tuple_table_put(scan->tallies, &wanted.key, NULL);
        double weight = (double)row->weight;
        amount_add(&tally->amount,
                   &(Amount){row->weight, row->count, weight * scan->bucket_factors[window_index]});
        amount_add(&host->amount,
                   &(Amount){row->weight, row->count, weight * scan->range_factors[window_index]});
        scan->truncated += node->truncated ? row->count : 0;
    }
}

static int compare_places(const void *a, const void *b)
{
    const BlobPlace *first = a;
    const BlobPlace *second = b;

    if (first->tree != second->tree) {
        return first->tree < second->tree ? -1 : 1;
    }
    return (first->blob > second->blob) - (first->blob < second->blob);
}

// The event's blobs, tree by tree, and within a tree as they lie in the file.
static GArray *find_blobs(const Slice *slice, const EventCoverage *event)
{
    GArray *places = g_array_new(false, false, sizeof(BlobPlace));

    for (uint32_t i = 0; i < slice->windows->len; i++) {
        Cursor list = slice_window(slice, i)->series;
        for (SeriesReading series; series_reading_next(&list, &series);) {
            BlobPlace place = {series.tree, series.blob, i};
            if (series.event == event->id && series.samples > 0) {
                g_array_append_val(places, place);
            }
        }
    }
    g_array_sort(places, compare_places);
    return places;
}

static void scan_tree(Scan *scan, const BlobPlace *places, size_t count, TallySink sink,
                      void *context)
{
    Slice *slice = scan->slice;
    bool with_sites = has_key(scan->needed, KEY_SRCLINE) || has_key(scan->needed, KEY_SRCFILE);
    g_auto(TreeView) view = tree_view_load(slice, places[0].tree, with_sites);

    for (size_t i = 0; i < count && slice_alive(slice); i++) {
        if (!blob_read(slice->sql, places[i].blob, view.node_count, &scan->blob)) {
            return;
        }
        tally_blob(scan, &view, places[i].window);
        if (i + 1 == count || tuple_table_count(scan->tallies) > TALLIES_MAX) {
            sink(context, &view, scan->tallies);
            tuple_table_clear(scan->tallies);
        }
    }
}

static SampleTotal sum_hosts(const Scan *scan)
{
    SampleTotal total = {.truncated = scan->truncated};

    for (uint32_t i = 0; i < tuple_table_count(scan->hosts); i++) {
        const Amount *amount = &((const HostAmount *)tuple_table_at(scan->hosts, i))->amount;
        if (amount->samples > 0) {
            double period = (double)amount->weight / (double)amount->samples;
            bool is_first = total.amount.samples == 0;
            total.least_period = is_first ? period : MIN(total.least_period, period);
            total.most_period = MAX(total.most_period, period);
            amount_add(&total.amount, amount);
        }
    }
    return total;
}

SampleTotal scan_run(Scan *scan, const EventCoverage *event, TallySink sink, void *context)
{
    g_autoptr(GArray) blobs = find_blobs(scan->slice, event);
    const BlobPlace *places = (const BlobPlace *)blobs->data;

    for (size_t first = 0, end = 0; first < blobs->len && slice_alive(scan->slice); first = end) {
        while (end < blobs->len && places[end].tree == places[first].tree) {
            end++;
        }
        scan_tree(scan, &places[first], end - first, sink, context);
    }
    return sum_hosts(scan);
}
