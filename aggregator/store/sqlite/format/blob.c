#include "aggregator/store/sqlite/format/blob.h"

#include "aggregator/store/sqlite/format/packing.h"

// A column that would hold only zeros is left empty, but for the first two.
enum {
    COLUMN_HEAD,  // the number of rows, the period, then the tasks
    COLUMN_LEAF,  // how far past the row before
    COLUMN_STACK, // the same, if the leaf is that of the row before
    COLUMN_SITE,
    COLUMN_TASK,
    COLUMN_SAMPLES,
    COLUMN_WEIGHT, // its difference from samples times period
    COLUMN_CHILDREN_SAMPLES,
    COLUMN_CHILDREN_WEIGHT,
    BLOB_COLUMNS,
};

typedef struct {
    uint64_t key;
    const BlobRow *row;
} Sortable;

// A radix sort, by each byte in which the keys differ.
static Sortable *sort_rows(const GArray *rows)
{
    Sortable *items = g_new(Sortable, rows->len);
    g_autofree Sortable *spare = g_new(Sortable, rows->len);
    uint64_t differing = 0;

    for (size_t i = 0; i < rows->len; i++) {
        const BlobRow *row = &g_array_index(rows, BlobRow, i);
        items[i] = (Sortable){(uint64_t)row->leaf << 32 | (row->stack ?: row->task), row};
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
        Sortable *sorted = spare;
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

static void put_tasks(GString *head, const GArray *tasks)
{
    BlobTask before = {0};

    for (size_t i = 0; i < tasks->len; i++) {
        const BlobTask *task = &g_array_index(tasks, BlobTask, i);
        put_difference(head, task->pid, before.pid);
        put_difference(head, task->tid, task->pid);
        put_difference(head, task->comm, before.comm);
        put_difference(head, task->program, before.program);
        before = *task;
    }
}

// Zeros are held back until a column turns out to need them.
static inline void put_cell(GString *column, size_t row, uint64_t value)
{
    if (value != 0 && column->len == 0) {
        memset(g_string_set_size(column, row)->str, 0, row);
    } else if (column->len == 0) {
        return;
    }
    put_varint(column, value);
}

GBytes *blob_pack(const GArray *tasks, const GArray *rows)
{
    g_auto(ColumnWriter) writer = column_writer_new(BLOB_COLUMNS);
    g_autofree Sortable *sorted = sort_rows(rows);
    uint64_t period = usual_period(rows);
    const BlobRow *before = &(BlobRow){0};
    GString **columns = writer.at;

    put_varint(columns[COLUMN_HEAD], rows->len);
    put_varint(columns[COLUMN_HEAD], period);
    put_tasks(columns[COLUMN_HEAD], tasks);
    for (size_t i = 0; i < rows->len; before = sorted[i++].row) {
        const BlobRow *row = sorted[i].row;
        put_varint(columns[COLUMN_LEAF], row->leaf - before->leaf);
        put_cell(columns[COLUMN_STACK], i,
                 row->stack - (row->leaf == before->leaf ? before->stack : 0));
        put_cell(columns[COLUMN_SITE], i, row->site);
        put_cell(columns[COLUMN_TASK], i, row->task);
        put_cell(columns[COLUMN_SAMPLES], i, row->samples);
        put_cell(columns[COLUMN_WEIGHT], i, fold_difference(row->weight, row->samples * period));
        put_cell(columns[COLUMN_CHILDREN_SAMPLES], i, row->children_samples);
        put_cell(columns[COLUMN_CHILDREN_WEIGHT], i,
                 fold_difference(row->children_weight, row->children_samples * period));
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
    return (Blob){.tasks = g_array_new(false, false, sizeof(BlobTask))};
}

void blob_clear(Blob *blob)
{
    g_clear_pointer(&blob->tasks, g_array_unref);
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
                            &blob->children_weight};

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

static void read_tasks(Cursor *head, GArray *tasks)
{
    BlobTask task = {0};

    g_array_set_size(tasks, 0);
    while (head->left > 0) {
        task.pid = (uint32_t)cursor_difference(head, task.pid);
        task.tid = (uint32_t)cursor_difference(head, task.pid);
        task.comm = (uint32_t)cursor_difference(head, task.comm);
        task.program = (uint32_t)cursor_difference(head, task.program);
        g_array_append_val(tasks, task);
    }
}

static void read_column(Cursor *column, uint64_t *values, size_t count)
{
    if (column->left == 0) {
        memset(values, 0, count * sizeof *values);
    } else {
        cursor_varints(column, values, count);
    }
}

static void read_amounts(Cursor *columns, uint64_t period, uint64_t *restrict samples,
                         uint64_t *restrict weight, size_t count)
{
    read_column(&columns[0], samples, count);
    read_column(&columns[1], weight, count);
    for (size_t i = 0; i < count; i++) {
        weight[i] = unfold_difference(weight[i], samples[i] * period);
    }
}

static void read_stacks(Cursor *column, Blob *blob)
{
    const uint64_t *restrict steps = blob->leaf;
    uint64_t *restrict stack = blob->stack;
    uint32_t ordinal = 0;

    read_column(column, stack, blob->count);
    for (size_t i = 0, count = blob->count; i < count; i++) {
        stack[i] = ordinal = (ordinal & -(uint32_t)(steps[i] == 0)) + (uint32_t)stack[i];
    }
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
           ((extras & BLOB_CHILDREN) == 0 ? 3U << COLUMN_CHILDREN_SAMPLES : 0);
}

bool blob_unpack(Sql *sql, Cursor packed, unsigned extras, Blob *blob)
{
    g_auto(ColumnReader) reader =
        column_reader_new(packed, BLOB_COLUMNS, ~unwanted_columns(extras));
    Cursor *columns = reader.at;
    uint64_t count = cursor_varint(&columns[COLUMN_HEAD]);
    uint64_t period = cursor_varint(&columns[COLUMN_HEAD]);

    read_tasks(&columns[COLUMN_HEAD], blob->tasks);
    resize(blob, count <= columns[COLUMN_LEAF].left ? count : 0);
    read_column(&columns[COLUMN_LEAF], blob->leaf, blob->count);
    read_column(&columns[COLUMN_TASK], blob->task, blob->count);
    read_amounts(&columns[COLUMN_SAMPLES], period, blob->samples, blob->weight, blob->count);
    if ((extras & BLOB_STACKS) != 0) {
        read_stacks(&columns[COLUMN_STACK], blob);
    }
    if ((extras & BLOB_SITES) != 0) {
        read_column(&columns[COLUMN_SITE], blob->site, blob->count);
    }
    if ((extras & BLOB_CHILDREN) != 0) {
        read_amounts(&columns[COLUMN_CHILDREN_SAMPLES], period, blob->children_samples,
                     blob->children_weight, blob->count);
    }
    if (((extras & BLOB_ONLY_TASKS) == 0 && !finish_keys(blob)) ||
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
