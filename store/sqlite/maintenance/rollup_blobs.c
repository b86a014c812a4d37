// Works out the blobs of drafts from those of their sources.
#include "store/sqlite/maintenance/rollup_window.h"

#include "store/sqlite/maintenance/blob_sum.h"

// A blob of one of the windows that are added up.
typedef struct {
    int64_t tree;
    uint32_t draft;
    uint32_t event;
    int64_t blob;
} SourceBlob;

typedef struct {
    Sql *sql;
    GPtrArray *drafts;
    bool reads_summaries; // and not stacks

    bool makes_summaries; // of the stacks
    bool drops_stacks;

    Tree tree; // the last that was read
    Blob blob;
} BlobRollup;

static int compare_inputs(const void *a, const void *b)
{
    const SourceBlob *first = a;
    const SourceBlob *second = b;
    int64_t left[] = {first->tree, first->draft, first->event, first->blob};
    int64_t right[] = {second->tree, second->draft, second->event, second->blob};
    size_t i = 0;

    while (i + 1 < G_N_ELEMENTS(left) && left[i] == right[i]) {
        i++;
    }
    return (left[i] > right[i]) - (left[i] < right[i]);
}

// By tree, so that each is read once however many hosts share it.
static GArray *list_inputs(const BlobRollup *rollup)
{
    GArray *inputs = g_array_new(false, false, sizeof(SourceBlob));

    for (uint32_t i = 0; i < rollup->drafts->len; i++) {
        const GPtrArray *sources = ((const Draft *)rollup->drafts->pdata[i])->sources;
        for (size_t j = 0; j < sources->len; j++) {
            const Window *source = sources->pdata[j];
            Cursor list = source->series;
            for (SeriesReading series; series_reading_next(&list, &series);) {
                SourceBlob input = {series.tree, i, series.event, window_blob_id(source, &series)};
                if (series.blob != 0 && (series.tree == 0) == rollup->reads_summaries) {
                    g_array_append_val(inputs, input);
                }
            }
        }
    }
    g_array_sort(inputs, compare_inputs);
    return inputs;
}

// A draft's summary waits packed between trees, since a thousand hosts' would not fit otherwise.
static void add_to_summary(BlobRollup *rollup, const SourceBlob *input, const BlobSum *stacks)
{
    DraftSeries *series = draft_series(rollup->drafts->pdata[input->draft], input->event, 0);
    g_autoptr(BlobSum) summary = blob_sum_new();
    g_autoptr(GBytes) before = series->blob;

    if (rollup->tree.id != input->tree) {
        tree_clear(&rollup->tree);
        rollup->tree = tree_read(rollup->sql, input->tree, TREE_NODES);
    }
    if (before != NULL) {
        Cursor packed = cursor_over(g_bytes_get_data(before, NULL), g_bytes_get_size(before));
        blob_unpack(rollup->sql, packed, BLOB_STACKS | BLOB_CHILDREN, &rollup->blob);
        blob_sum_add(summary, &rollup->blob, true);
    }
    if (!blob_sum_summarize(summary, stacks, &rollup->tree)) {
        sql_fail_damaged(rollup->sql, "a frame is missing");
    }
    series->blob = blob_sum_pack(summary);
}

// The inputs are of one tree, draft and event.
static void sum_run(BlobRollup *rollup, const SourceBlob *inputs, size_t count)
{
    g_autoptr(BlobSum) sum = blob_sum_new();

    for (size_t i = 0; i < count && sql_check_cancelled(rollup->sql); i++) {
        blob_read(rollup->sql, inputs[i].blob,
                  BLOB_STACKS | (rollup->reads_summaries ? BLOB_CHILDREN : 0), &rollup->blob);
        blob_sum_add(sum, &rollup->blob, rollup->reads_summaries);
    }
    if (!rollup->drops_stacks) {
        Draft *draft = rollup->drafts->pdata[inputs->draft];
        draft_series(draft, inputs->event, inputs->tree)->blob = blob_sum_pack(sum);
    }
    if (rollup->makes_summaries) {
        add_to_summary(rollup, inputs, sum);
    }
}

static void sum_blobs(BlobRollup rollup)
{
    g_autoptr(GArray) list = list_inputs(&rollup);
    const SourceBlob *inputs = (const SourceBlob *)list->data;

    rollup.blob = blob_new();
    for (size_t first = 0, end = 0; first < list->len && sql_ok(rollup.sql); first = end) {
        while (end < list->len &&
               memcmp(&inputs[end], &inputs[first], offsetof(SourceBlob, blob)) == 0) {
            end++;
        }
        sum_run(&rollup, &inputs[first], end - first);
    }
    blob_clear(&rollup.blob);
    tree_clear(&rollup.tree);
}

static void sum_totals(Draft *draft, Level level)
{
    for (size_t i = 0; i < draft->sources->len; i++) {
        Cursor list = ((const Window *)draft->sources->pdata[i])->series;
        for (SeriesReading series; series_reading_next(&list, &series);) {
            SeriesReading *sum =
                &draft_series(draft, series.event, level == LEVEL_DAY ? 0 : series.tree)->reading;
            sum->lost += series.lost;
            sum->samples += series.samples;
            sum->truncated += series.truncated;
            sum->weight += series.weight;
        }
    }
}

void rollup_blobs_of_windows(Sql *sql, GPtrArray *drafts, Level level, bool with_stacks)
{
    for (size_t i = 0; i < drafts->len; i++) {
        sum_totals(drafts->pdata[i], level);
    }
    if (level != LEVEL_DAY) {
        sum_blobs((BlobRollup){sql, drafts, .makes_summaries = level == LEVEL_HOUR,
                               .drops_stacks = !with_stacks});
    }
}

void rollup_blobs_of_group(Sql *sql, Draft *draft)
{
    Level level = ((const Window *)draft->sources->pdata[0])->level;
    g_autoptr(GPtrArray) drafts = g_ptr_array_new();

    g_ptr_array_add(drafts, draft);
    if (level == LEVEL_HOUR) {
        sum_totals(draft, LEVEL_DAY); // they show later whether a day has lost members
    }
    sum_blobs((BlobRollup){sql, drafts, .reads_summaries = level == LEVEL_HOUR,
                           .makes_summaries = level == LEVEL_5M});
}
