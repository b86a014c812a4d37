#include "store/sqlite/format/chunks.h"

enum {
    ITEMS_MAX = 1 << 25, // far more than a writer lets a tree have
    SMALL_CHUNK_ITEMS = 16384,
    JOINED_CHUNK_ITEMS_MAX = 1 << 20,
    CHUNKS_WORTH_JOINING = 4,
    ITEMS_AT_ONCE = 512,
};

static void insert(Sql *sql, const JoinedChunk *chunk)
{
    SQL_RUN(sql, "INSERT INTO chunks (tree, part, position, end, data) VALUES (?, ?, ?, ?, ?)",
            sql_int(chunk->tree), sql_int(chunk->part), sql_int(chunk->position),
            sql_int(chunk->end), sql_bytes(chunk->data));
}

void chunks_append(Sql *sql, int64_t tree, TreePart part, uint32_t position, uint32_t end,
                   ColumnWriter *columns)
{
    if (end > position) {
        g_autoptr(GBytes) data = column_writer_pack(columns);
        insert(sql, &(JoinedChunk){tree, part, position, end, data});
    }
}

uint32_t chunks_item_count(Sql *sql, int64_t tree, TreePart part)
{
    uint32_t count = (uint32_t)SQL_NUMBER(
        sql, "SELECT end FROM chunks WHERE (tree, part) = (?, ?) ORDER BY position DESC",
        sql_int(tree), sql_int(part));

    return count <= ITEMS_MAX ? count : 0;
}

static bool read_chunk(Cursor packed, TreePart part, uint32_t count, ChunkReader read,
                       void *context)
{
    g_auto(ColumnReader) reader;
    uint64_t cells[SITE_COLUMNS][ITEMS_AT_ONCE];
    uint64_t *columns[SITE_COLUMNS];

    for (size_t i = 0; i < SITE_COLUMNS; i++) {
        columns[i] = cells[i];
    }
    column_reader_open(&reader, packed, part_columns[part], ALL_COLUMNS);
    bool is_sound = count == reader.at[0].left;
    for (uint32_t some = 0; count > 0 && is_sound; count -= some) {
        some = MIN(count, ITEMS_AT_ONCE);
        for (size_t i = 0; i < part_columns[part]; i++) {
            column_take(&reader.at[i], cells[i], some);
        }
        is_sound = read(context, columns, some);
    }
    return is_sound && column_reader_is_done(&reader);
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
        if (sql_column_int(&rows, 0) != position || end < position ||
            !read_chunk(sql_column_bytes(&rows, 2), from.part, end - position, read, context)) {
            sql_fail_damaged(sql, "a tree of stacks");
        }
        position = end;
    }
    return position;
}

void chunks_read(Sql *sql, int64_t tree, TreePart part, ChunkReader read, void *context)
{
    read_from(sql, (JoinedChunk){tree, part}, UINT32_MAX, read, context);
}

static bool copy_columns(void *context, uint64_t *const *columns, uint32_t count)
{
    ColumnWriter *writer = context;

    for (size_t i = 0; i < writer->count; i++) {
        memcpy(column_extend(&writer->at[i], count), columns[i], count * sizeof(uint64_t));
    }
    return true;
}

JoinedChunk chunks_join(Sql *sql, int64_t tree, TreePart part)
{
    JoinedChunk joined = {tree, part};
    g_auto(ColumnWriter) columns = {part_columns[part]};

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
