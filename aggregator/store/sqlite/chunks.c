#include "aggregator/store/sqlite/chunks.h"

#include "aggregator/store/sqlite/packing.h"
#include "base/tuple_table.h"

typedef enum {
    PART_NODES,
    PART_SITES,
} Part;

enum {
    NODE_PARENT, // how far back
    NODE_FUNCTION,
    NODE_COLUMNS,
};

// All but the first are differences from the function's site before.
enum {
    SITE_FUNCTION,
    SITE_ADDRESS,
    SITE_BUILD_ID,
    SITE_FILE,
    SITE_LINE,
    SITE_COLUMNS,
};

typedef struct {
    uint32_t key; // the function
    NumberedSite site;
} LatestSite;

struct TreeWriter {
    Sql *sql;
    int64_t id;
    TupleTable *nodes;
    TupleTable *sites;
    TupleTable *latest_sites;
    uint32_t stored_nodes;
    uint32_t stored_sites;
    ColumnWriter new_nodes;
    ColumnWriter new_sites;
};

static SqlRows select_chunks(Sql *sql, int64_t tree, Part part)
{
    return SQL_ROWS(sql,
                    "SELECT position, data FROM chunks WHERE (tree, part) = (?, ?) "
                    "ORDER BY position",
                    sql_int(tree), sql_int(part));
}

static bool read_node_chunk(GArray *nodes, Cursor frame)
{
    g_auto(ColumnReader) columns = column_reader_new(frame, NODE_COLUMNS);

    while (columns.at[NODE_PARENT].left > 0) {
        uint64_t back = cursor_varint(&columns.at[NODE_PARENT]);
        if (back == 0 || back > nodes->len) {
            return false;
        }
        TreeNode node = {nodes->len - (uint32_t)back,
                         (uint32_t)cursor_varint(&columns.at[NODE_FUNCTION])};
        g_array_append_val(nodes, node);
    }
    return !column_reader_failed(&columns);
}

GArray *chunks_read_nodes(Sql *sql, int64_t tree)
{
    GArray *nodes = g_array_set_size(g_array_new(false, true, sizeof(TreeNode)), 1);
    g_auto(SqlRows) rows = select_chunks(sql, tree, PART_NODES);

    while (sql_next(&rows)) {
        if (sql_column_int(&rows, 0) != nodes->len - 1 ||
            !read_node_chunk(nodes, sql_column_bytes(&rows, 1))) {
            sql_fail_damaged(sql, "a tree's nodes");
        }
    }
    return nodes;
}

static NumberedSite *latest_site(TupleTable *latest_sites, uint32_t function)
{
    LatestSite *entry = tuple_table_put(latest_sites, &function, NULL);

    return &entry->site;
}

static bool read_site_chunk(GArray *sites, TupleTable *latest_sites, Cursor frame)
{
    g_auto(ColumnReader) columns = column_reader_new(frame, SITE_COLUMNS);

    while (columns.at[SITE_FUNCTION].left > 0) {
        uint32_t function = (uint32_t)cursor_varint(&columns.at[SITE_FUNCTION]);
        NumberedSite *latest = latest_site(latest_sites, function);
        TreeSite *site = &latest->key;
        site->function = function;
        site->address = cursor_difference(&columns.at[SITE_ADDRESS], site->address);
        site->build_id = (uint32_t)cursor_difference(&columns.at[SITE_BUILD_ID], site->build_id);
        site->file = (uint32_t)cursor_difference(&columns.at[SITE_FILE], site->file);
        site->line = (uint32_t)cursor_difference(&columns.at[SITE_LINE], site->line);
        latest->ordinal++;
        g_array_append_val(sites, *latest);
    }
    return !column_reader_failed(&columns);
}

GArray *chunks_read_sites(Sql *sql, int64_t tree)
{
    GArray *sites = g_array_new(false, false, sizeof(NumberedSite));
    g_autoptr(TupleTable) latest_sites = TUPLE_TABLE_NEW(LatestSite);
    g_auto(SqlRows) rows = select_chunks(sql, tree, PART_SITES);

    while (sql_next(&rows)) {
        if (sql_column_int(&rows, 0) != sites->len ||
            !read_site_chunk(sites, latest_sites, sql_column_bytes(&rows, 1))) {
            sql_fail_damaged(sql, "a tree's sites");
        }
    }
    return sites;
}

TreeWriter *tree_writer_open(Sql *sql, int64_t tree)
{
    TreeWriter *writer = g_new0(TreeWriter, 1);
    g_autoptr(GArray) nodes = chunks_read_nodes(sql, tree);
    g_autoptr(GArray) sites = chunks_read_sites(sql, tree);

    writer->sql = sql;
    writer->id = tree;
    writer->nodes = tuple_table_new(sizeof(TreeNode), sizeof(TreeNode));
    writer->sites = TUPLE_TABLE_NEW(NumberedSite);
    writer->latest_sites = TUPLE_TABLE_NEW(LatestSite);
    writer->new_nodes = column_writer_new(NODE_COLUMNS);
    writer->new_sites = column_writer_new(SITE_COLUMNS);

    for (uint32_t i = 1; i < nodes->len; i++) {
        tuple_table_intern(writer->nodes, &g_array_index(nodes, TreeNode, i), NULL);
    }
    for (uint32_t i = 0; i < sites->len; i++) {
        const NumberedSite *site = &g_array_index(sites, NumberedSite, i);
        *(NumberedSite *)tuple_table_put(writer->sites, &site->key, NULL) = *site;
        *latest_site(writer->latest_sites, site->key.function) = *site;
    }
    writer->stored_nodes = tuple_table_count(writer->nodes);
    writer->stored_sites = tuple_table_count(writer->sites);
    return writer;
}

void tree_writer_close(TreeWriter *writer)
{
    column_writer_clear(&writer->new_sites);
    column_writer_clear(&writer->new_nodes);
    tuple_table_free(writer->latest_sites);
    tuple_table_free(writer->sites);
    tuple_table_free(writer->nodes);
    g_free(writer);
}

int64_t tree_writer_id(const TreeWriter *writer)
{
    return writer->id;
}

size_t tree_writer_bytes(const TreeWriter *writer)
{
    return tuple_table_bytes(writer->nodes) + tuple_table_bytes(writer->sites) +
           tuple_table_bytes(writer->latest_sites);
}

uint32_t tree_writer_node(TreeWriter *writer, TreeNode node)
{
    bool added = false;
    uint32_t number = tuple_table_intern(writer->nodes, &node, &added) + 1;

    if (added) {
        put_varint(writer->new_nodes.at[NODE_PARENT], number - node.parent);
        put_varint(writer->new_nodes.at[NODE_FUNCTION], node.function);
    }
    return number;
}

uint32_t tree_writer_site(TreeWriter *writer, const TreeSite *site)
{
    NumberedSite *entry = tuple_table_put(writer->sites, site, NULL);

    if (entry->ordinal == 0) {
        NumberedSite *latest = latest_site(writer->latest_sites, site->function);
        GString **columns = writer->new_sites.at;
        put_varint(columns[SITE_FUNCTION], site->function);
        put_difference(columns[SITE_ADDRESS], site->address, latest->key.address);
        put_difference(columns[SITE_BUILD_ID], site->build_id, latest->key.build_id);
        put_difference(columns[SITE_FILE], site->file, latest->key.file);
        put_difference(columns[SITE_LINE], site->line, latest->key.line);
        entry->ordinal = latest->ordinal + 1;
        *latest = *entry;
    }
    return entry->ordinal;
}

static void store_chunk(TreeWriter *writer, Part part, uint32_t position, ColumnWriter *columns)
{
    size_t count = columns->count;

    if (columns->at[0]->len > 0) {
        g_autoptr(GBytes) data = column_writer_pack(columns);
        SQL_RUN(writer->sql, "INSERT INTO chunks (tree, part, position, data) VALUES (?, ?, ?, ?)",
                sql_int(writer->id), sql_int(part), sql_int(position), sql_bytes(data));
        column_writer_clear(columns);
        *columns = column_writer_new(count);
    }
}

void tree_writer_flush(TreeWriter *writer)
{
    store_chunk(writer, PART_NODES, writer->stored_nodes, &writer->new_nodes);
    store_chunk(writer, PART_SITES, writer->stored_sites, &writer->new_sites);
    writer->stored_nodes = tuple_table_count(writer->nodes);
    writer->stored_sites = tuple_table_count(writer->sites);
}
