#include "store/sqlite/read/tree_view.h"

#include <inttypes.h>

enum {
    VERDICT_NO = 1,
    VERDICT_YES,
};

Matcher matcher_new(Globs globs, Globs dsos)
{
    return (Matcher){globs, dsos, sparse_array_new()};
}

void matcher_clear(Matcher *matcher)
{
    g_clear_pointer(&matcher->verdicts, g_ptr_array_unref);
}

static bool matches(Matcher *matcher, Lexicon *lexicon, uint32_t function)
{
    uint32_t *verdict = sparse_array_at(matcher->verdicts, function);

    if (*verdict == 0) {
        const Function *found = lexicon_function(lexicon, function);
        const char *name = lexicon_text(lexicon, found->symbol.name);
        const char *dso = lexicon_text(lexicon, found->dso);
        bool is_match = lexicon_matches(lexicon, matcher->globs, name) &&
                        (matcher->dsos.count == 0 || lexicon_matches(lexicon, matcher->dsos, dso));
        *verdict = is_match ? VERDICT_YES : VERDICT_NO;
    }
    return *verdict == VERDICT_YES;
}

static void load_functions(const TreeView *view)
{
    g_autofree uint32_t *ids = g_new(uint32_t, view->tree.frame_count + 1);

    for (uint32_t i = 0; i <= view->tree.frame_count; i++) {
        ids[i] = view->tree.frames[i].function;
    }
    lexicon_load_functions(view->grouper->slice->lexicon, ids, view->tree.frame_count + 1);
}

bool *tree_view_match(const TreeView *view, Matcher *matcher)
{
    const Tree *tree = &view->tree;
    Lexicon *lexicon = view->grouper->slice->lexicon;
    g_autofree bool *frames = g_new0(bool, tree->frame_count + 1);
    bool *nodes = g_new0(bool, tree->node_count + 1);

    load_functions(view);
    for (uint32_t i = 1; i <= tree->frame_count; i++) {
        frames[i] = matches(matcher, lexicon, tree->frames[i].function);
    }
    for (uint32_t i = 1; i <= tree->node_count; i++) {
        nodes[i] = nodes[tree->nodes[i].parent] | frames[tree->nodes[i].frame];
    }
    return nodes;
}

static bool *focus_by_place(const TreeView *view, Matcher *focus)
{
    const uint32_t *nodes = view->tree.node_ordinals.items;
    g_autofree bool *by_node = tree_view_match(view, focus);
    bool *by_place = g_new(bool, view->tree.node_count + 1);

    for (size_t place = 0, count = view->tree.node_count; place <= count; place++) {
        by_place[place] = by_node[nodes[place]];
    }
    return by_place;
}

TreeView tree_view_load(Grouper *grouper, int64_t tree, bool with_nodes, Matcher *focus)
{
    FileSlice *slice = grouper->slice;
    bool with_sites = ((grouper->grouped | grouper->selected) & SITE_KEYS) != 0;
    bool has_focus = focus->globs.count > 0;
    TreeView view = {grouper, tree_read(slice->sql, tree, with_nodes || has_focus, with_sites)};

    renames_apply_to_tree(&slice->renames, &view.tree);
    if (grouper_reads_functions(grouper)) {
        load_functions(&view);
    }
    view.leaves = g_new0(uint32_t, view.tree.frame_count + 1);
    for (uint32_t i = 1; i <= view.tree.frame_count; i++) {
        const TreeFrame *frame = &view.tree.frames[i];
        view.leaves[i] = grouper_leaf_slot(grouper, frame->owner) << 1 | frame->is_truncated;
    }
    view.in_focus = has_focus ? focus_by_place(&view, focus) : NULL;
    view.sites = with_sites ? g_new0(ViewSite, view.tree.site_count + 1) : NULL;
    return view;
}

void tree_view_clear(TreeView *view)
{
    g_clear_pointer(&view->sites, g_free);
    g_clear_pointer(&view->in_focus, g_free);
    g_clear_pointer(&view->leaves, g_free);
    tree_clear(&view->tree);
}

static Source find_line(FileSlice *slice, const TreeSite *stored)
{
    Lexicon *lexicon = slice->lexicon;
    const Span *supplied = stored->line == 0 && stored->build_id != 0
                               ? supplied_line(slice->supplied, stored->build_id, stored->address)
                               : NULL;
    uint32_t line = supplied != NULL ? supplied->line : stored->line;
    Source source = {.srcfile = supplied != NULL ? lexicon_intern(lexicon, supplied->name)
                                                 : lexicon_name(lexicon, stored->file)};

    if (source.srcfile != 0 && line != 0) {
        g_autofree char *srcline =
            g_strdup_printf("%s:%u", lexicon_text(lexicon, source.srcfile), line);
        source.srcline = lexicon_intern(lexicon, srcline);
    }
    return source;
}

static ViewSite resolve_site(const Grouper *grouper, const TreeSite *stored)
{
    Lexicon *lexicon = grouper->slice->lexicon;
    KeySet keys = grouper->grouped | grouper->selected;
    Source source = (keys & LINE_KEYS) != 0 ? find_line(grouper->slice, stored) : (Source){0};

    if ((keys & CODE_KEYS) != 0 && stored->address != 0) {
        source.address = lexicon_intern(lexicon, short_printf("0x%" PRIx64, stored->address).text);
        source.build_id = lexicon_name(lexicon, stored->build_id);
    }
    KeyValues values = source_values(source);
    return (ViewSite){source, true, lexicon_keeps(lexicon, SITE_KEYS, &values)};
}

const ViewSite *tree_view_site(TreeView *view, uint64_t frame, uint64_t ordinal)
{
    FileSlice *slice = view->grouper->slice;
    uint32_t number = ordinals_find(&view->tree.site_ordinals, frame, ordinal);
    ViewSite *site = &view->sites[number];

    if (number == 0 && ordinal != 0) {
        sql_fail_damaged(slice->sql, "a site is missing");
    }
    if (!site->is_resolved) {
        *site = resolve_site(view->grouper, &view->tree.sites[number]);
    }
    return site;
}
