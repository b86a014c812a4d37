// Groups a scan's tallies into rows.
#include "aggregator/store/sqlite/scan.h"

typedef struct {
    Group key;
    uint64_t last_stack; // that added to `children`, so that recursion counts once
    Amount self;
    Amount children;
} RowEntry;

typedef struct {
    Scan *scan;
    TupleTable *rows;
    bool children;
    uint64_t stack; // the number of the one in hand
} Table;

static RowEntry *row_for(Table *table, const Tally *tally, const ViewNode *node, Source source)
{
    Group group = scan_group(table->scan, tally->key.context, node->owner, source);

    return tuple_table_put(table->rows, &group, NULL);
}

static void credit(const Table *table, RowEntry *row, const Tally *tally)
{
    if (row->last_stack != table->stack) {
        row->last_stack = table->stack;
        amount_add(&row->children, &tally->amount);
    }
}

// Only the leaf has a source line. Its inlined frames and the function around them are one frame.
static void credit_callers(Table *table, const TreeView *view, const Tally *tally)
{
    for (const ViewNode *node = &view->nodes[tally->key.node]; node->parent != 0;) {
        bool is_inlined = node->function->symbol.kind == PFLEET__KIND__INLINED;
        node = &view->nodes[node->parent];
        if (!is_inlined) {
            credit(table, row_for(table, tally, node, (Source){0}), tally);
        }
    }
}

static void add_tallies(void *context, const TreeView *view, const TupleTable *tallies)
{
    Table *table = context;

    for (uint32_t i = 0; i < tuple_table_count(tallies) && slice_tick(view->slice); i++) {
        const Tally *tally = tuple_table_at(tallies, i);
        RowEntry *row = row_for(table, tally, &view->nodes[tally->key.node], tally->key.source);
        amount_add(&row->self, &tally->amount);
        if (table->children) {
            table->stack++;
            credit(table, row, tally);
            credit_callers(table, view, tally);
        }
        slice_check_size(view->slice, tuple_table_count(table->rows));
    }
}

GArray *slice_rows(Slice *slice, const EventCoverage *event, const Grouping *grouping,
                   bool children, SampleTotal *total, GError **error)
{
    g_autoptr(Scan) scan = scan_new(slice, grouping);
    g_autoptr(TupleTable) entries = TUPLE_TABLE_NEW(RowEntry);
    Table table = {scan, entries, children};

    *total = scan_run(scan, event, add_tallies, &table);
    if (!sql_check(slice->sql, error)) {
        return NULL;
    }
    GArray *rows = g_array_sized_new(false, false, sizeof(SampleRow), tuple_table_count(entries));
    for (uint32_t i = 0; i < tuple_table_count(entries); i++) {
        const RowEntry *entry = tuple_table_at(entries, i);
        Cells cells = scan_cells(scan, &entry->key);
        SampleRow row = {
            .cells = cells_text(slice, &cells, grouping),
            .kind = (Pfleet__Kind)entry->key.symbol.kind,
            .build_id = lexicon_text(slice->lexicon, entry->key.symbol.build_id),
            .self = entry->self,
            .children = entry->children,
        };
        g_array_append_val(rows, row);
    }
    return rows;
}
