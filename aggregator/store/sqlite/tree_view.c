#include "aggregator/store/sqlite/tree_view.h"

#include "aggregator/store/sqlite/chunks.h"

typedef struct {
    struct {
        uint32_t function;
        uint32_t ordinal;
    } key;
    uint32_t file; // name
    uint32_t line;
    Source source; // this and `kept` wait for the first sample that needs them
    bool resolved;
    bool kept;
} ViewSite;

static ViewNode view_node(Lexicon *lexicon, TreeNode node, const ViewNode *parent)
{
    const Function *function = lexicon_function(lexicon, node.function);
    ViewNode view = {
        .parent = node.parent,
        .function_id = node.function,
        .function = function,
        .owner = function->symbol.kind == PFLEET__KIND__INLINED ? parent->owner : function,
        .in_focus = parent->in_focus || function->in_focus,
        .truncated = parent->truncated || function->symbol.kind == PFLEET__KIND__TRUNCATED,
    };

    view.kept = view.in_focus && view.owner->kept;
    return view;
}

static TupleTable *load_sites(Slice *slice, int64_t tree)
{
    g_autoptr(GArray) stored = chunks_read_sites(slice->sql, tree);
    TupleTable *sites = TUPLE_TABLE_NEW(ViewSite);

    for (size_t i = 0; i < stored->len; i++) {
        const NumberedSite *from = &g_array_index(stored, NumberedSite, i);
        ViewSite *site =
            tuple_table_put(sites, (uint32_t[]){from->key.function, from->ordinal}, NULL);
        site->file = from->key.file;
        site->line = from->key.line;
    }
    return sites;
}

TreeView tree_view_load(Slice *slice, int64_t tree, bool with_sites)
{
    g_autoptr(GArray) stored = chunks_read_nodes(slice->sql, tree);
    TreeView view = {
        .slice = slice,
        .nodes = g_new(ViewNode, stored->len),
        .sites = with_sites ? load_sites(slice, tree) : NULL,
    };

    view.nodes[0] = (ViewNode){
        .owner = lexicon_function(slice->lexicon, 0),
        .in_focus = slice->filter.focus.count == 0,
    };
    for (uint32_t i = 1; i < stored->len && slice_tick(slice); i++) {
        TreeNode node = g_array_index(stored, TreeNode, i);
        view.nodes[i] = view_node(slice->lexicon, node, &view.nodes[node.parent]);
        view.node_count = i;
    }
    return view;
}

void tree_view_clear(TreeView *view)
{
    g_clear_pointer(&view->nodes, g_free);
    g_clear_pointer(&view->sites, tuple_table_free);
}

static void resolve_site(Lexicon *lexicon, ViewSite *site)
{
    site->source.srcfile = lexicon_name(lexicon, site->file);
    if (site->file != 0 && site->line != 0) {
        g_autofree char *srcline =
            g_strdup_printf("%s:%u", lexicon_text(lexicon, site->source.srcfile), site->line);
        site->source.srcline = lexicon_intern(lexicon, srcline);
    }
    KeyValues values = {
        .of = {[KEY_SRCLINE] = site->source.srcline, [KEY_SRCFILE] = site->source.srcfile},
    };
    site->kept = lexicon_keeps(lexicon, SCOPE_SITE, &values);
    site->resolved = true;
}

bool tree_view_source(TreeView *view, uint32_t node, uint32_t ordinal, Source *source)
{
    uint32_t key[] = {view->nodes[node].function_id, ordinal};
    bool added = false;
    ViewSite *site = tuple_table_put(view->sites, key, &added);

    if (added && ordinal != 0) {
        sql_fail_damaged(view->slice->sql, "a site is missing");
    }
    if (!site->resolved) {
        resolve_site(view->slice->lexicon, site);
    }
    *source = site->source;
    return site->kept;
}
