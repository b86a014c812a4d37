#include "store/sqlite/format/blob.h"

#include "store/sqlite/format/columns.h"

enum {
    COLUMN_HEAD,  // the period, then the tasks
    COLUMN_LEAF,  // how far past the row before
    COLUMN_STACK, // the same, if the leaf is that of the row before
    COLUMN_SITE,
    COLUMN_TASK,
    COLUMN_SAMPLES,
    COLUMN_WEIGHT, // its difference from samples times period
    COLUMN_CHILDREN_SAMPLES,
    COLUMN_CHILDREN_WEIGHT,
    COLUMN_CALLS,         // this and the rest are only in a batch that has call sites
    COLUMN_CALL_PREVIOUS, // how far back, or 0 for CALLS_USUAL
    COLUMN_CALL_DEPTH,
    COLUMN_CALL_ORDINAL,
    BLOB_COLUMNS,
};

typedef struct {
    uint64_t key;
    const BlobRow *row;
} SortedRow;

// A radix sort, by each byte in which the keys differ.
static SortedRow *sort_rows(const GArray *rows)
{
    SortedRow *items = g_new(SortedRow, rows->len);
    g_autofree SortedRow *spare = g_new(SortedRow, rows->len);
    uint64_t differing = 0;

    for (size_t i = 0; i < rows->len; i++) {
        const BlobRow *row = &g_array_index(rows, BlobRow, i);
        items[i] = (SortedRow){(uint64_t)row->leaf << 32 | (row->stack ?: row->task), row};
        differing |= items[i].key ^ items[0].key;
    }
    for (unsigned shift = 0; shift < 64; shift += 8) {
        uint32_t starts[256 + 1] = {0};
        if ((differing >> shift & 0xff) == 0) {
            continue;
        }
        for (size_t i = 0; i < rows->len; i++) {
            starts[(items[i].key >> shift & 0xff) + 1]++;
        }
        for (size_t digit = 1; digit < 256; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (size_t i = 0; i < rows->len; i++) {
            spare[starts[items[i].key >> shift & 0xff]++] = items[i];
        }
        SortedRow *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

// The period of most rows if most have the same, found by Boyer and Moore's vote; else the mean.
static uint64_t usual_period(const GArray *rows)
{
    uint64_t candidate = 0;
    size_t lead = 0;
    Sum weight = 0;
    Sum samples = 0;

    for (size_t i = 0; i < rows->len; i++) {
        const BlobRow *row = &g_array_index(rows, BlobRow, i);
        if (row->samples > 0) {
            candidate = lead == 0 ? row->weight / row->samples : candidate;
            lead = lead == 0 || row->weight == row->samples * candidate ? lead + 1 : lead - 1;
        }
        weight += row->weight;
        samples += row->samples;
    }
    return lead > rows->len / 8 || samples == 0 ? candidate : (uint64_t)(weight / samples);
}

static void put_tasks(NumberColumn *head, const GArray *tasks)
{
    BlobTask before = {0};

    for (size_t i = 0; i < tasks->len; i++) {
        const BlobTask *task = &g_array_index(tasks, BlobTask, i);
        column_put(head, fold_difference(task->pid, before.pid));
        column_put(head, fold_difference(task->tid, task->pid));
        column_put(head, fold_difference(task->thread, before.thread));
        column_put(head, fold_difference(task->program, before.program));
        before = *task;
    }
}

static void put_calls(NumberColumn *columns, const SortedRow *rows, size_t row_count,
                      const GArray *calls)
{
    for (size_t i = 0; i < row_count; i++) {
        column_put(&columns[COLUMN_CALLS], rows[i].row->calls);
    }
    for (size_t i = 0; i < calls->len; i++) {
        const BlobCall *call = &g_array_index(calls, BlobCall, i);
        column_put(&columns[COLUMN_CALL_PREVIOUS],
                   call->previous == CALLS_USUAL ? 0 : CALLS_LISTED + i - call->previous);
        column_put(&columns[COLUMN_CALL_DEPTH], call->depth);
        column_put(&columns[COLUMN_CALL_ORDINAL], call->ordinal);
    }
}

GBytes *blob_pack(const GArray *tasks, const GArray *rows, const GArray *calls)
{
    ColumnWriter writer = {BLOB_COLUMNS};
    g_autofree SortedRow *sorted = sort_rows(rows);
    uint64_t period = usual_period(rows);
    const BlobRow *before = &(BlobRow){0};
    uint64_t *cells[BLOB_COLUMNS];

    column_put(&writer.at[COLUMN_HEAD], period);
    put_tasks(&writer.at[COLUMN_HEAD], tasks);
    for (size_t column = COLUMN_LEAF; column < COLUMN_CALLS; column++) {
        cells[column] = column_extend(&writer.at[column], rows->len);
    }
    for (size_t i = 0, count = rows->len; i < count; before = sorted[i++].row) {
        const BlobRow *row = sorted[i].row;
        cells[COLUMN_LEAF][i] = row->leaf - before->leaf;
        cells[COLUMN_STACK][i] = row->stack - (row->leaf == before->leaf ? before->stack : 0);
        cells[COLUMN_SITE][i] = row->site;
        cells[COLUMN_TASK][i] = row->task;
        cells[COLUMN_SAMPLES][i] = row->samples;
        cells[COLUMN_WEIGHT][i] = fold_difference(row->weight, row->samples * period);
        cells[COLUMN_CHILDREN_SAMPLES][i] = row->children_samples;
        cells[COLUMN_CHILDREN_WEIGHT][i] =
            fold_difference(row->children_weight, row->children_samples * period);
    }
    if (calls != NULL) {
        put_calls(writer.at, sorted, rows->len, calls);
    }
    return column_writer_pack(&writer);
}

// The finest tier comes last, since SQLite fills pages best at the end of a table.
int64_t blob_id(Tier tier, int64_t start_ns, uint32_t serial)
{
    int64_t period = round_down(start_ns, 1) / levels[LEVEL_5M].period_ns;

    return (int64_t)(TIER_YEAR - tier) << 60 | period << 32 | serial;
}

uint32_t blob_store(Sql *sql, Tier tier, int64_t start_ns, GBytes *packed)
{
    return (uint32_t)SQL_INSERT(sql,
                                "INSERT INTO blobs (id, data) VALUES ("
                                "(SELECT ifnull(max(id), ?1) + 1 FROM blobs "
                                "WHERE id BETWEEN ?1 AND ?1 + 0xffffffff), ?2)",
                                sql_int(blob_id(tier, start_ns, 0)), sql_bytes(packed));
}

Blob blob_new(void)
{
    return (Blob){.tasks = g_array_new(false, false, sizeof(BlobTask)),
                  .listed_calls = g_array_new(false, false, sizeof(BlobCall))};
}

void blob_clear(Blob *blob)
{
    g_clear_pointer(&blob->tasks, g_array_unref);
    g_clear_pointer(&blob->listed_calls, g_array_unref);
    g_clear_pointer(&blob->leaf, g_free);
}

// The columns share one allocation.
static void resize(Blob *blob, size_t count)
{
    uint64_t **columns[] = {&blob->leaf,
                            &blob->stack,
                            &blob->site,
                            &blob->task,
                            &blob->samples,
                            &blob->weight,
                            &blob->children_samples,
                            &blob->children_weight,
                            &blob->calls};

    blob->count = count;
    if (count >= blob->room) {
        blob->room = count + count / 4 + 1;
        g_free(blob->leaf);
        uint64_t *cells = g_new(uint64_t, blob->room * G_N_ELEMENTS(columns));
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            *columns[i] = cells + i * blob->room;
        }
    }
}

// Gives the period.
static uint64_t read_head(PackedColumn *head, GArray *tasks)
{
    size_t count = head->left > 0 ? (head->left - 1) / 4 : 0;
    g_autofree uint64_t *cells = g_new(uint64_t, 1 + 4 * count);
    BlobTask task = {0};

    column_take(head, cells, 1 + 4 * count);
    g_array_set_size(tasks, count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *own = &cells[1 + 4 * i];
        task.pid = (uint32_t)unfold_difference(own[0], task.pid);
        task.tid = (uint32_t)unfold_difference(own[1], task.pid);
        task.thread = (uint32_t)unfold_difference(own[2], task.thread);
        task.program = (uint32_t)unfold_difference(own[3], task.program);
        g_array_index(tasks, BlobTask, i) = task;
    }
    return cells[0];
}

static void read_amounts(PackedColumn *columns, uint64_t period, uint64_t *restrict samples,
                         uint64_t *restrict weight, size_t count)
{
    column_take(&columns[0], samples, count);
    column_take(&columns[1], weight, count);
    for (size_t i = 0; i < count; i++) {
        weight[i] = unfold_difference(weight[i], samples[i] * period);
    }
}

static void read_stacks(PackedColumn *column, Blob *blob)
{
    const uint64_t *restrict steps = blob->leaf;
    uint64_t *restrict stack = blob->stack;
    uint32_t ordinal = 0;

    column_take(column, stack, blob->count);
    for (size_t i = 0, count = blob->count; i < count; i++) {
        stack[i] = ordinal = (ordinal & -(uint32_t)(steps[i] == 0)) + (uint32_t)stack[i];
    }
}

// Tells whether every list of calls leads back to CALLS_USUAL.
static bool read_calls(PackedColumn *columns, Blob *blob)
{
    size_t count = columns[COLUMN_CALL_PREVIOUS].left;
    g_autofree uint64_t *cells = g_new(uint64_t, 3 * count + 1);
    bool is_sound = true;

    column_take(&columns[COLUMN_CALL_PREVIOUS], cells, count);
    column_take(&columns[COLUMN_CALL_DEPTH], cells + count, count);
    column_take(&columns[COLUMN_CALL_ORDINAL], cells + 2 * count, count);
    g_array_set_size(blob->listed_calls, count);
    for (size_t i = 0; i < count; i++) {
        is_sound &= cells[i] <= i;
        g_array_index(blob->listed_calls, BlobCall, i) = (BlobCall){
            .previous = cells[i] == 0 ? CALLS_USUAL : (uint32_t)(CALLS_LISTED + i - cells[i]),
            .depth = (uint32_t)cells[count + i],
            .ordinal = (uint32_t)cells[2 * count + i],
        };
    }
    column_take(&columns[COLUMN_CALLS], blob->calls, blob->count);
    for (size_t i = 0; i < blob->count; i++) {
        is_sound &= blob->calls[i] < CALLS_LISTED + count;
    }
    return is_sound;
}

// Turns the steps into leaves, and tells whether they and the tasks are in range.
static bool finish_keys(Blob *blob)
{
    uint64_t *restrict leaves = blob->leaf;
    const uint64_t *restrict tasks = blob->task;
    uint64_t leaf = 0;
    uint64_t last_task = 0;

    for (size_t i = 0, count = blob->count; i < count; i++) {
        leaves[i] = leaf += (uint32_t)leaves[i];
        last_task = MAX(last_task, tasks[i]);
    }
    return blob->count > 0 && leaf <= UINT32_MAX && last_task < blob->tasks->len;
}

static uint32_t unwanted_columns(unsigned extras)
{
    return ((extras & BLOB_ONLY_TASKS) != 0 ? ~(1U << COLUMN_HEAD) : 0) |
           ((extras & BLOB_STACKS) == 0 ? 1U << COLUMN_STACK : 0) |
           ((extras & BLOB_SITES) == 0 ? 1U << COLUMN_SITE : 0) |
           ((extras & BLOB_CHILDREN) == 0 ? 3U << COLUMN_CHILDREN_SAMPLES : 0) |
           ((extras & BLOB_CALLS) == 0 ? ~0U << COLUMN_CALLS : 0);
}

bool blob_unpack(Sql *sql, Cursor packed, unsigned extras, Blob *blob)
{
    g_auto(ColumnReader) reader;
    PackedColumn *columns = reader.at;

    column_reader_open(&reader, packed, BLOB_COLUMNS, ~unwanted_columns(extras));
    uint64_t period = read_head(&columns[COLUMN_HEAD], blob->tasks);
    resize(blob, columns[COLUMN_LEAF].left);
    column_take(&columns[COLUMN_LEAF], blob->leaf, blob->count);
    column_take(&columns[COLUMN_TASK], blob->task, blob->count);
    read_amounts(&columns[COLUMN_SAMPLES], period, blob->samples, blob->weight, blob->count);
    if ((extras & BLOB_STACKS) != 0) {
        read_stacks(&columns[COLUMN_STACK], blob);
    }
    if ((extras & BLOB_SITES) != 0) {
        column_take(&columns[COLUMN_SITE], blob->site, blob->count);
    }
    if ((extras & BLOB_CHILDREN) != 0) {
        read_amounts(&columns[COLUMN_CHILDREN_SAMPLES], period, blob->children_samples,
                     blob->children_weight, blob->count);
    }
    if (((extras & BLOB_ONLY_TASKS) == 0 && !finish_keys(blob)) ||
        ((extras & BLOB_CALLS) != 0 && !read_calls(columns, blob)) ||
        !column_reader_is_done(&reader)) {
        sql_fail_damaged(sql, "a window's samples");
        blob->count = 0;
    }
    return sql_ok(sql);
}

bool blob_read(Sql *sql, int64_t id, unsigned extras, Blob *blob)
{
    g_auto(SqlRows) rows = SQL_ROWS(sql, "SELECT data FROM blobs WHERE id = ?", sql_int(id));

    return blob_unpack(sql, sql_next(&rows) ? sql_column_bytes(&rows, 0) : (Cursor){0}, extras,
                       blob);
}
