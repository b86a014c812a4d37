#include "aggregator/store/sqlite/blob.h"

#include <stdlib.h>

#include "aggregator/store/sqlite/packing.h"

enum {
    COLUMN_HEAD, // the period, then the tasks
    COLUMN_NODE, // how far past the row before
    COLUMN_SITE,
    COLUMN_TASK,
    COLUMN_COUNT,
    COLUMN_WEIGHT, // its difference from count times period
    BLOB_COLUMNS,
};

Blob blob_new(void)
{
    return (Blob){g_array_new(false, false, sizeof(BlobTask)),
                  g_array_new(false, false, sizeof(BlobRow))};
}

void blob_clear(Blob *blob)
{
    g_clear_pointer(&blob->tasks, g_array_unref);
    g_clear_pointer(&blob->rows, g_array_unref);
}

static int compare_rows(const void *a, const void *b)
{
    const BlobRow *first = a;
    const BlobRow *second = b;
    uint64_t left = (uint64_t)first->node << 32 | first->site;
    uint64_t right = (uint64_t)second->node << 32 | second->site;

    return (left > right) - (left < right);
}

// The period of most rows, if most have the same: Boyer and Moore's vote.
static uint64_t usual_period(const GArray *rows)
{
    uint64_t candidate = 0;
    size_t lead = 0;

    for (size_t i = 0; i < rows->len; i++) {
        const BlobRow *row = &g_array_index(rows, BlobRow, i);
        if (lead == 0) {
            candidate = row->weight / row->count;
        }
        lead = row->weight / row->count == candidate ? lead + 1 : lead - 1;
    }
    return candidate;
}

static void put_tasks(GString *head, const GArray *tasks)
{
    uint32_t pid = 0;

    for (size_t i = 0; i < tasks->len; i++) {
        const BlobTask *task = &g_array_index(tasks, BlobTask, i);
        put_difference(head, task->pid, pid);
        put_difference(head, task->tid, task->pid);
        put_varint(head, task->program);
        pid = task->pid;
    }
}

int64_t blob_write(Sql *sql, Blob *blob)
{
    g_auto(ColumnWriter) columns = column_writer_new(BLOB_COLUMNS);
    uint64_t period = usual_period(blob->rows);
    uint32_t node = 0;

    put_varint(columns.at[COLUMN_HEAD], period);
    put_tasks(columns.at[COLUMN_HEAD], blob->tasks);
    g_array_sort(blob->rows, compare_rows);
    for (size_t i = 0; i < blob->rows->len; i++) {
        const BlobRow *row = &g_array_index(blob->rows, BlobRow, i);
        put_varint(columns.at[COLUMN_NODE], row->node - node);
        put_varint(columns.at[COLUMN_SITE], row->site);
        put_varint(columns.at[COLUMN_TASK], row->task);
        put_varint(columns.at[COLUMN_COUNT], row->count);
        put_difference(columns.at[COLUMN_WEIGHT], row->weight, row->count * period);
        node = row->node;
    }
    g_autoptr(GBytes) data = column_writer_pack(&columns);
    return SQL_INSERT(sql, "INSERT INTO blobs (data) VALUES (?)", sql_bytes(data));
}

static void read_tasks(Cursor *head, GArray *tasks)
{
    BlobTask task = {0};

    g_array_set_size(tasks, 0);
    while (head->left > 0) {
        task.pid = (uint32_t)cursor_difference(head, task.pid);
        task.tid = (uint32_t)cursor_difference(head, task.pid);
        task.program = (uint32_t)cursor_varint(head);
        g_array_append_val(tasks, task);
    }
}

static bool unpack(Cursor frame, uint32_t node_count, Blob *blob)
{
    g_auto(ColumnReader) columns = column_reader_new(frame, BLOB_COLUMNS);
    uint64_t period = cursor_varint(&columns.at[COLUMN_HEAD]);
    BlobRow row = {0};

    read_tasks(&columns.at[COLUMN_HEAD], blob->tasks);
    g_array_set_size(blob->rows, 0);
    while (columns.at[COLUMN_NODE].left > 0) {
        row.node += (uint32_t)cursor_varint(&columns.at[COLUMN_NODE]);
        row.site = (uint32_t)cursor_varint(&columns.at[COLUMN_SITE]);
        row.task = (uint32_t)cursor_varint(&columns.at[COLUMN_TASK]);
        row.count = cursor_varint(&columns.at[COLUMN_COUNT]);
        row.weight = cursor_difference(&columns.at[COLUMN_WEIGHT], row.count * period);
        if (row.node == 0 || row.node > node_count || row.task >= blob->tasks->len ||
            row.count == 0) {
            return false;
        }
        g_array_append_val(blob->rows, row);
    }
    return !column_reader_failed(&columns);
}

bool blob_read(Sql *sql, int64_t id, uint32_t node_count, Blob *blob)
{
    g_auto(SqlRows) rows = SQL_ROWS(sql, "SELECT data FROM blobs WHERE id = ?", sql_int(id));

    if (!sql_next(&rows) || !unpack(sql_column_bytes(&rows, 0), node_count, blob)) {
        sql_fail_damaged(sql, "a batch's samples");
    }
    return sql_ok(sql);
}
