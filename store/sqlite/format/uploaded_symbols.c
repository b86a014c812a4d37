#include "store/sqlite/format/uploaded_symbols.h"

#include "base/tuple_table.h"

typedef struct {
    int64_t id;
    uint64_t start;
    uint64_t end;
    const Run *run; // NULL until it is needed
} Place;

typedef struct {
    struct {
        uint32_t build_id;
        uint32_t of_lines;
    } key;
    Place *places; // in order
    size_t count;
} Index;

struct UploadedSymbols {
    Sql *sql;
    Arena *arena;
    TupleTable *indexes;
};

void uploaded_symbols_put(Sql *sql, const char *build_id, const Run *run, ProtobufCBinaryData frame,
                          int64_t day)
{
    SqlValue of_lines = sql_int(run->spans[0].line != 0);
    SqlValue start = sql_int((int64_t)run->spans[0].start);
    SqlValue end = sql_int((int64_t)run->end);

    SQL_RUN(sql,
            "DELETE FROM supplied WHERE (build_id, of_lines) = (?, ?) AND end > ? AND start < ?",
            sql_text(build_id), of_lines, start, end);
    SQL_RUN(sql,
            "INSERT INTO supplied (day, build_id, of_lines, start, end, data) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            sql_int(day), sql_text(build_id), of_lines, start, end,
            sql_blob(frame.data, frame.len));
}

UploadedSymbols *uploaded_symbols_new(Sql *sql)
{
    return g_memdup2(&(UploadedSymbols){sql, arena_new(), TUPLE_TABLE_NEW(Index)},
                     sizeof(UploadedSymbols));
}

void uploaded_symbols_free(UploadedSymbols *uploaded)
{
    tuple_table_free(uploaded->indexes);
    arena_free(uploaded->arena);
    g_free(uploaded);
}

static void load_index(UploadedSymbols *uploaded, Index *index)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(uploaded->sql,
                 "SELECT id, start, end FROM supplied WHERE of_lines = ? "
                 "AND build_id = (SELECT text FROM names WHERE id = ?) ORDER BY end",
                 sql_int(index->key.of_lines), sql_int(index->key.build_id));

    while (sql_next(&rows)) {
        index->places = arena_grow(uploaded->arena, index->places, index->count, sizeof(Place));
        index->places[index->count++] =
            (Place){sql_column_int(&rows, 0), (uint64_t)sql_column_int(&rows, 1),
                    (uint64_t)sql_column_int(&rows, 2)};
    }
}

static const Run *load_run(UploadedSymbols *uploaded, int64_t id)
{
    g_auto(SqlRows) rows =
        SQL_ROWS(uploaded->sql, "SELECT data FROM supplied WHERE id = ?", sql_int(id));

    if (!sql_next(&rows)) {
        return NULL;
    }
    Cursor frame = sql_column_bytes(&rows, 0);
    const Run *run = run_unpack(uploaded->arena, frame.at, frame.left, NULL);
    if (run == NULL) {
        sql_fail_damaged(uploaded->sql, "some supplied symbols");
    }
    return run;
}

static int compare_address(const void *key, const void *item)
{
    const Place *place = item;

    return (*(const uint64_t *)key >= place->end) - (*(const uint64_t *)key < place->start);
}

static const Span *find(UploadedSymbols *uploaded, uint32_t build_id, bool of_lines,
                        uint64_t address)
{
    bool is_new = false;
    Index *index = tuple_table_put(uploaded->indexes, (uint32_t[]){build_id, of_lines}, &is_new);

    if (is_new) {
        load_index(uploaded, index);
    }
    Place *place = index->count > 0 ? bsearch(&address, index->places, index->count, sizeof(Place),
                                              compare_address)
                                    : NULL;
    if (place == NULL) {
        return NULL;
    }
    place->run = place->run ?: load_run(uploaded, place->id);
    return place->run != NULL ? run_find(place->run, address) : NULL;
}

const Span *uploaded_symbols_function(UploadedSymbols *uploaded, uint32_t build_id,
                                      uint64_t address)
{
    return find(uploaded, build_id, false, address);
}

const Span *uploaded_symbols_line(UploadedSymbols *uploaded, uint32_t build_id, uint64_t address)
{
    return find(uploaded, build_id, true, address);
}
