#include "store/sqlite/write/batch_encoder.h"

#include "base/flat_map.h"
#include "base/tuple_table.h"
#include "model/batch_check.h"
#include "store/sqlite/format/blob.h"

typedef struct {
    const Pfleet__Batch *batch;
    BatchNames *names;
    TreeWriter *tree;
    TreeFrame *frames; // these three are by the batch's stacks
    TreeNode *nodes;   // with the batch's numbers for parents
    uint32_t *ordinals;
    uint32_t *call_lists;   // by the batch's stacks, as in BlobRow; NULL if it has no call sites
    TupleTable *calls;      // BlobCall: what those lists are made of, for all series
    uint32_t *task_numbers; // by the batch's tasks: their places in the current blob, from 1
} BatchEncoder;

// By the batch's numbers.
static uint32_t *function_ids(BatchEncoder *encoder)
{
    const Pfleet__Functions *functions = encoder->batch->functions;
    const Pfleet__Binaries *binaries = encoder->batch->binaries;
    g_autofree FunctionKey *keys = g_new(FunctionKey, functions->n_kind + 1);
    uint32_t *ids = g_new0(uint32_t, functions->n_kind + 1);
    BatchNames *names = encoder->names;

    for (size_t i = 0; i < functions->n_kind; i++) {
        uint32_t binary = functions->binary[i] - 1;
        uint64_t start = functions->start[i];
        keys[i] = (FunctionKey){
            .kind = functions->kind[i],
            .language = dictionary_text(names->dictionary,
                                        batch_entries_language(names->entries, (uint32_t)i + 1),
                                        NAME_LASTING),
            .dso = batch_name(names, binaries->name[binary], NAME_LASTING),
            .build_id =
                batch_name(names, start != 0 ? binaries->build_id[binary] : 0, NAME_LASTING),
            .start = start,
            .symbol = names->strings[functions->name[i]],
        };
    }
    dictionary_functions(names->dictionary, keys, functions->n_kind, ids + 1);
    return ids;
}

// Most stacks end in a function that is neither inlined nor below a truncation. Such a function has
// one frame, which is looked up only once.
static void find_frames(BatchEncoder *encoder)
{
    const Pfleet__Batch *batch = encoder->batch;
    const Pfleet__Stacks *stacks = batch->stacks;
    g_autofree uint32_t *ids = function_ids(encoder);
    g_autofree uint32_t *plain_frames = g_new0(uint32_t, batch->functions->n_kind + 1);

    for (size_t i = 1; i <= batch->functions->n_kind; i++) {
        tree_writer_expect_frame(encoder->tree, (TreeFrame){ids[i], ids[i]});
    }
    for (size_t i = 0; i < stacks->n_parent; i++) {
        uint32_t function = stacks->function[i];
        Pfleet__Kind kind = batch->functions->kind[function - 1];
        const TreeFrame *parent = &encoder->frames[stacks->parent[i]];
        TreeFrame frame = {
            .function = ids[function],
            .owner = kind == PFLEET__KIND__INLINED ? parent->owner : ids[function],
            .is_truncated = parent->is_truncated || kind == PFLEET__KIND__TRUNCATED,
        };
        bool is_plain = frame.owner == frame.function && !frame.is_truncated;
        uint32_t number = is_plain ? plain_frames[function] : 0;
        if (number == 0) {
            number = tree_writer_frame(encoder->tree, frame);
            plain_frames[is_plain ? function : 0] = number;
        }
        encoder->frames[i + 1] = frame;
        encoder->nodes[i + 1] = (TreeNode){number, stacks->parent[i]};
    }
}

// A site in the function at the end of a stack. `callee` is a frame, or 0 where a sample was taken.
static TreeSite describe_site(BatchEncoder *encoder, uint32_t stack, uint32_t number,
                              uint32_t callee)
{
    BatchSite site = batch_site(encoder->batch, stack, number, callee != 0);

    return (TreeSite){
        .frame = encoder->nodes[stack].frame,
        .build_id = batch_name(encoder->names, site.build_id, NAME_DETAIL),
        .file = batch_name(encoder->names, site.file, NAME_DETAIL),
        .line = site.line,
        .address = site.address,
        .start_line = site.start_line,
        .callee = callee,
    };
}

// A stack's list of calls is its parent's, with one more if its own last call is not the usual one.
static void find_calls(BatchEncoder *encoder)
{
    const Pfleet__Stacks *stacks = encoder->batch->stacks;
    g_autofree uint32_t *depths = g_new0(uint32_t, stacks->n_parent + 1);
    uint32_t *lists = encoder->call_lists;

    lists[0] = CALLS_USUAL;
    for (uint32_t stack = 1; stack <= stacks->n_parent; stack++) {
        uint32_t parent = stacks->parent[stack - 1];
        BlobCall call = {lists[parent], depths[parent] + 1, .ordinal = 1};
        if (parent != 0) {
            TreeSite site =
                describe_site(encoder, parent, OPTIONAL_CELL(stacks, call_site, stack - 1),
                              encoder->nodes[stack].frame);
            call.ordinal = tree_writer_call(encoder->tree, &site);
        }
        depths[stack] = call.depth;
        lists[stack] = call.ordinal == 1
                           ? call.previous
                           : CALLS_LISTED + tuple_table_intern(encoder->calls, &call, NULL);
    }
}

// By the series' rows.
static uint32_t *site_ordinals(BatchEncoder *encoder, const Pfleet__SampleSeries *series)
{
    g_autofree TreeSite *sites = g_new(TreeSite, series->n_count);
    uint32_t *ordinals = g_new(uint32_t, series->n_count);

    for (size_t i = 0; i < series->n_count; i++) {
        sites[i] = describe_site(encoder, series->stack[i], series->site[i], 0);
        if (series->site[i] == 0 && sites[i].start_line == 0) {
            sites[i].frame = 0;
        }
    }
    tree_writer_sites(encoder->tree, sites, series->n_count, ordinals);
    return ordinals;
}

static BlobTask describe_task(BatchEncoder *encoder, uint32_t task)
{
    const Pfleet__Tasks *tasks = encoder->batch->tasks;
    BatchNames *names = encoder->names;

    if (task == 0) {
        return (BlobTask){0};
    }
    TaskEntries entries = batch_entries_task(names->entries, task);
    return (BlobTask){tasks->pid[task - 1], tasks->tid[task - 1],
                      dictionary_text(names->dictionary, entries.thread, NAME_LASTING),
                      dictionary_program(names, task, entries.attributes)};
}

static uint32_t task_index(BatchEncoder *encoder, uint32_t task, GArray *tasks)
{
    if (encoder->task_numbers[task] == 0) {
        BlobTask described = describe_task(encoder, task);
        encoder->task_numbers[task] = g_array_append_val(tasks, described)->len;
    }
    return encoder->task_numbers[task] - 1;
}

// Copies a list of the batch's calls into those of one blob, and gives its number there. It
// recurses no deeper than a stack goes.
static uint32_t copy_call_list(const BatchEncoder *encoder, uint32_t list, FlatMap *copies,
                               GArray *calls)
{
    uint32_t copy = list < CALLS_LISTED ? list : FLAT_MAP_GET(copies, list, 0);

    if (copy == 0) {
        BlobCall call = *(const BlobCall *)tuple_table_at(encoder->calls, list - CALLS_LISTED);
        call.previous = copy_call_list(encoder, call.previous, copies, calls);
        copy = *FLAT_MAP_PUT(copies, list, 0) = CALLS_LISTED + calls->len;
        g_array_append_val(calls, call);
    }
    return copy;
}

// Sets the rows' lists of calls, and gives an array of BlobCall for them.
static GArray *list_calls(const BatchEncoder *encoder, const Pfleet__SampleSeries *series,
                          GArray *rows)
{
    GArray *calls = g_array_new(false, false, sizeof(BlobCall));
    g_auto(FlatMap) copies = flat_map_new(2);

    for (size_t i = 0; i < series->n_count; i++) {
        g_array_index(rows, BlobRow, i).calls =
            copy_call_list(encoder, encoder->call_lists[series->stack[i]], &copies, calls);
    }
    return calls;
}

// The blob of a series that has samples. Fills in the reading's tree and totals.
static GBytes *pack_series(BatchEncoder *encoder, const Pfleet__SampleSeries *series,
                           SeriesReading *reading)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(BlobTask));
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(BlobRow));
    g_autofree uint32_t *sites = site_ordinals(encoder, series);

    g_array_set_size(rows, series->n_count);
    for (size_t i = 0; i < series->n_count; i++) {
        uint32_t stack = series->stack[i];
        g_array_index(rows, BlobRow, i) = (BlobRow){
            .leaf = encoder->nodes[stack].frame,
            .stack = encoder->ordinals[stack],
            .site = sites[i],
            .task = task_index(encoder, series->task[i], tasks),
            .samples = series->count[i],
            .weight = series->weight[i],
        };
        reading->samples += series->count[i];
        reading->truncated += encoder->frames[stack].is_truncated ? series->count[i] : 0;
        reading->weight += series->weight[i];
    }
    for (size_t i = 0; i < series->n_count; i++) {
        encoder->task_numbers[series->task[i]] = 0;
    }
    reading->tree = tree_writer_id(encoder->tree);

    g_autoptr(GArray) calls =
        encoder->call_lists != NULL ? list_calls(encoder, series, rows) : NULL;
    return blob_pack(tasks, rows, calls);
}

size_t batch_encode_samples(BatchNames *names, TreeWriter *tree, SeriesReading *readings)
{
    const Pfleet__Batch *batch = names->batch;
    size_t count = batch->stacks->n_parent;
    g_autofree TreeFrame *frames = g_new0(TreeFrame, count + 1);
    g_autofree TreeNode *nodes = g_new0(TreeNode, count + 1);
    g_autofree uint32_t *ordinals = g_new0(uint32_t, count + 1);
    g_autofree uint32_t *lists = batch_has_call_sites(batch) ? g_new(uint32_t, count + 1) : NULL;
    g_autoptr(TupleTable) calls = tuple_table_new(sizeof(BlobCall), sizeof(BlobCall));
    g_autofree uint32_t *task_numbers = g_new0(uint32_t, batch->tasks->n_pid + 1);
    BatchEncoder encoder = {batch,    names, tree,  frames,      nodes,
                            ordinals, lists, calls, task_numbers};
    size_t bytes = 0;

    find_frames(&encoder);
    tree_writer_nodes(tree, nodes, count, ordinals);
    if (lists != NULL) {
        find_calls(&encoder);
    }
    for (size_t i = 0; i < batch->n_samples; i++) {
        if (batch->samples[i]->n_count > 0) {
            g_autoptr(GBytes) blob = pack_series(&encoder, batch->samples[i], &readings[i]);
            readings[i].blob =
                blob_store(names->dictionary->sql, TIER_BATCH, batch->start_ns, blob);
            bytes += g_bytes_get_size(blob);
        }
    }
    tree_writer_flush(tree);
    return bytes;
}
