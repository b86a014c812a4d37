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

static bool matches(Matcher *matcher, IdResolver *resolver, uint32_t function)
{
    uint32_t *verdict = sparse_array_at(matcher->verdicts, function);

    if (*verdict == 0) {
        const Function *found = resolver_function(resolver, function);
        const char *name = resolver_text(resolver, found->symbol.name);
        const char *dso = resolver_text(resolver, found->dso);
        bool is_match =
            resolver_matches(resolver, matcher->globs, name) &&
            (matcher->dsos.count == 0 || resolver_matches(resolver, matcher->dsos, dso));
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
    resolver_load_functions(view->grouper->snapshot->resolver, ids, view->tree.frame_count + 1);
}

bool *tree_view_match(const TreeView *view, Matcher *matcher)
{
    const Tree *tree = &view->tree;
    IdResolver *resolver = view->grouper->snapshot->resolver;
    g_autofree bool *frames = g_new0(bool, tree->frame_count + 1);
    bool *nodes = g_new0(bool, tree->node_count + 1);

    load_functions(view);
    for (uint32_t i = 1; i <= tree->frame_count; i++) {
        frames[i] = matches(matcher, resolver, tree->frames[i].function);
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
    FileSnapshot *snapshot = grouper->snapshot;
    bool with_sites = ((grouper->grouped | grouper->selected) & SITE_KEYS) != 0;
    bool has_focus = focus->globs.count > 0;
    TreeView view = {grouper, tree_read(snapshot->sql, tree, with_nodes || has_focus, with_sites)};

    symbol_overlay_apply_to_tree(&snapshot->overlay, &view.tree);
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

static Source find_line(FileSnapshot *snapshot, const TreeSite *stored)
{
    IdResolver *resolver = snapshot->resolver;
    const Span *uploaded =
        stored->line == 0 && stored->build_id != 0
            ? uploaded_symbols_line(snapshot->uploaded, stored->build_id, stored->address)
            : NULL;
    uint32_t line = uploaded != NULL ? uploaded->line : stored->line;
    Source source = {.srcfile = uploaded != NULL ? resolver_intern(resolver, uploaded->name)
                                                 : resolver_name(resolver, stored->file)};

    if (source.srcfile != 0 && line != 0) {
        g_autofree char *srcline =
            g_strdup_printf("%s:%u", resolver_text(resolver, source.srcfile), line);
        source.srcline = resolver_intern(resolver, srcline);
    }
    return source;
}

static ViewSite resolve_site(const Grouper *grouper, const TreeSite *stored)
{
    IdResolver *resolver = grouper->snapshot->resolver;
    KeySet keys = grouper->grouped | grouper->selected;
    Source source = (keys & LINE_KEYS) != 0 ? find_line(grouper->snapshot, stored) : (Source){0};

    if ((keys & CODE_KEYS) != 0 && stored->address != 0) {
        source.address =
            resolver_intern(resolver, short_printf("0x%" PRIx64, stored->address).text);
        source.build_id = resolver_name(resolver, stored->build_id);
    }
    KeyValues values = source_values(source);
    return (ViewSite){source, true, resolver_keeps(resolver, SITE_KEYS, &values)};
}

const ViewSite *tree_view_site(TreeView *view, uint64_t frame, uint64_t ordinal)
{
    FileSnapshot *snapshot = view->grouper->snapshot;
    uint32_t number = ordinals_find(&view->tree.site_ordinals, frame, ordinal);
    ViewSite *site = &view->sites[number];

    if (number == 0 && ordinal != 0) {
        sql_fail_damaged(snapshot->sql, "a site is missing");
    }
    if (!site->is_resolved) {
        *site = resolve_site(view->grouper, &view->tree.sites[number]);
    }
    return site;
}
