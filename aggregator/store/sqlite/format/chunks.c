#include "aggregator/store/sqlite/format/chunks.h"

enum {
    SMALL_CHUNK_ITEMS = 16384,
    JOINED_CHUNK_ITEMS_MAX = 1 << 20,
    CHUNKS_WORTH_JOINING = 4,
};

static void insert(Sql *sql, const JoinedChunk *chunk)
{
    SQL_RUN(sql, "INSERT INTO chunks (tree, part, position, end, data) VALUES (?, ?, ?, ?, ?)",
            sql_int(chunk->tree), sql_int(chunk->part), sql_int(chunk->position),
            sql_int(chunk->end), sql_bytes(chunk->data));
}

void chunks_append(Sql *sql, int64_t tree, Part part, uint32_t position, uint32_t end,
                   ColumnWriter *columns)
{
    if (end > position) {
        g_autoptr(GBytes) data = column_writer_pack(columns);
        insert(sql, &(JoinedChunk){tree, part, position, end, data});
    }
}

// Reads on from `position`, and gives where it stopped: at the end, or past `enough`.
static uint32_t read_from(Sql *sql, JoinedChunk from, uint32_t enough, ChunkReader read,
                          void *context)
{
    g_auto(SqlRows) rows = SQL_ROWS(sql,
                                    "SELECT position, end, data FROM chunks WHERE (tree, part) = "
                                    "(?, ?) AND position >= ? ORDER BY position",
                                    sql_int(from.tree), sql_int(from.part), sql_int(from.position));
    uint32_t position = from.position;

    while (position < enough && sql_next(&rows)) {
        uint32_t end = (uint32_t)sql_column_int(&rows, 1);
        g_auto(ColumnReader) columns =
            column_reader_new(sql_column_bytes(&rows, 2), part_columns[from.part], ALL_COLUMNS);
        if (sql_column_int(&rows, 0) != position || end < position ||
            end - position > columns.at[0].left || !read(context, columns.at, end - position) ||
            !column_reader_is_done(&columns)) {
            sql_fail_damaged(sql, "a tree of stacks");
        }
        position = end;
    }
    return position;
}

void chunks_read(Sql *sql, int64_t tree, Part part, ChunkReader read, void *context)
{
    read_from(sql, (JoinedChunk){tree, part}, UINT32_MAX, read, context);
}

static bool copy_columns(void *context, Cursor *columns, uint32_t count)
{
    ColumnWriter *writer = context;

    for (size_t i = 0; i < writer->count && !columns[i].failed; i++) {
        size_t size = columns[i].left;
        g_string_append_len(writer->at[i], (const char *)cursor_take(&columns[i], size),
                            (gssize)size);
    }
    return true;
}

JoinedChunk chunks_join(Sql *sql, int64_t tree, Part part)
{
    JoinedChunk joined = {tree, part};
    g_auto(ColumnWriter) columns = column_writer_new(part_columns[part]);

    joined.position =
        (uint32_t)SQL_NUMBER(sql,
                             "SELECT end FROM chunks WHERE (tree, part) = (?, ?) "
                             "AND end - position >= ? ORDER BY position DESC",
                             sql_int(tree), sql_int(part), sql_int(SMALL_CHUNK_ITEMS));
    if (SQL_NUMBER(sql, "SELECT count(*) FROM chunks WHERE (tree, part) = (?, ?) AND position >= ?",
                   sql_int(tree), sql_int(part),
                   sql_int(joined.position)) >= CHUNKS_WORTH_JOINING) {
        joined.end = read_from(sql, joined, joined.position + JOINED_CHUNK_ITEMS_MAX, copy_columns,
                               &columns);
        joined.data = column_writer_pack(&columns);
    }
    return joined;
}

void chunks_replace(Sql *sql, const JoinedChunk *chunk)
{
    SQL_RUN(
        sql, "DELETE FROM chunks WHERE (tree, part) = (?, ?) AND position >= ? AND position < ?",
        sql_int(chunk->tree), sql_int(chunk->part), sql_int(chunk->position), sql_int(chunk->end));
    if (sqlite3_changes(sql->connection) > 0) {
        insert(sql, chunk);
    }
}
