#include "store/sqlite/read/symbol_overlay.h"

#include "base/tuple_table.h"
#include "store/sqlite/format/checksum.h"

// The rows of a summary that have come to share a name.
typedef struct {
    struct {
        uint64_t leaf;
        uint64_t task;
    } key;
    size_t keeper; // the row that gets the children of all
    uint64_t own_samples;
    uint64_t own_weight;
} TwinRows;

SymbolOverlay symbol_overlay_new(Sql *sql)
{
    return SQL_NUMBER(sql, "SELECT 1 FROM functions WHERE named != 0") != 0
               ? (SymbolOverlay){sql, sparse_array_new(), sparse_array_new()}
               : (SymbolOverlay){sql};
}

void symbol_overlay_clear(SymbolOverlay *overlay)
{
    g_clear_pointer(&overlay->entries, g_ptr_array_unref);
    g_clear_pointer(&overlay->loaded, g_ptr_array_unref);
}

// A build's functions arrive together, so their ids are close, and reading a page at once pays.
static void load_page(SymbolOverlay *overlay, int64_t page)
{
    g_auto(SqlRows) rows = SQL_ROWS(
        overlay->sql,
        "SELECT id, named << 1 | has_twin, " IS_DAMAGED(FUNCTIONS_COLUMNS) " FROM " CHECKED(
            "functions INDEXED BY renamed_functions") " WHERE named != 0 AND id >= ? AND id < ?",
        sql_int(page * SPARSE_PAGE_SIZE), sql_int((page + 1) * SPARSE_PAGE_SIZE));

    while (sql_next_intact(&rows, "a function's uploaded name")) {
        *sparse_array_at(overlay->entries, (uint32_t)sql_column_int(&rows, 0)) =
            (uint32_t)sql_column_int(&rows, 1);
    }
}

// Returns twice the id of the function to show, plus 1 if it has a twin.
static uint32_t entry_of(SymbolOverlay *overlay, uint32_t function)
{
    uint32_t *is_loaded = sparse_array_at(overlay->loaded, function / SPARSE_PAGE_SIZE);

    if (*is_loaded == 0) {
        *is_loaded = 1;
        load_page(overlay, function / SPARSE_PAGE_SIZE);
    }
    return *sparse_array_at(overlay->entries, function) ?: function << 1;
}

void symbol_overlay_apply_to_tree(SymbolOverlay *overlay, Tree *tree)
{
    for (uint32_t i = 1; i <= tree->frame_count && overlay->entries != NULL; i++) {
        TreeFrame *frame = &tree->frames[i];
        frame->function = entry_of(overlay, frame->function) >> 1;
        frame->owner = entry_of(overlay, frame->owner) >> 1;
    }
}

// Together, twins are in at least as many stacks as any one of them, and in all that end in one.
static void join_children(uint64_t *children, size_t keeper, size_t row, uint64_t own)
{
    uint64_t least = MAX(MAX(children[keeper], children[row]), own);

    children[row] = 0;
    children[keeper] = least;
}

static void join_twins(Blob *summary, TupleTable *table)
{
    for (size_t i = 0; i < summary->count; i++) {
        TwinRows *twins = tuple_table_find(table, (uint64_t[]){summary->leaf[i], summary->task[i]});
        if (twins != NULL) {
            twins->own_samples += summary->samples[i];
            twins->own_weight += summary->weight[i];
            join_children(summary->children_samples, twins->keeper, i, twins->own_samples);
            join_children(summary->children_weight, twins->keeper, i, twins->own_weight);
        }
    }
}

void symbol_overlay_apply_to_summary(SymbolOverlay *overlay, Blob *summary, bool has_children)
{
    if (overlay->entries == NULL) {
        return;
    }
    g_autoptr(TupleTable) table = TUPLE_TABLE_NEW(TwinRows);

    for (size_t i = 0; i < summary->count; i++) {
        uint32_t entry = entry_of(overlay, (uint32_t)(summary->leaf[i] >> 1));
        summary->leaf[i] = summary_leaf(entry >> 1, summary->leaf[i] & 1);
        if (has_children && (entry & 1) != 0) {
            TwinRows *twins =
                tuple_table_put(table, (uint64_t[]){summary->leaf[i], summary->task[i]}, NULL);
            twins->keeper = i;
        }
    }
    if (tuple_table_count(table) > 0) {
        join_twins(summary, table);
    }
}
