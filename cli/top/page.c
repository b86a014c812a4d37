#include "cli/top/page.h"

#include <string.h>

#include "base/text.h"
#include "cli/text/table.h"
#include "model/sort_key.h"
#include "query/reply/wording.h"

TopPage *page_new(const char *keys, bool children)
{
    TopPage *page = g_new(TopPage, 1);

    *page = (TopPage){.arena = arena_new(),
                      .title = "All",
                      .keys = keys,
                      .children = children,
                      .selected = g_ptr_array_new(),
                      .filter = g_string_new(NULL)};
    return page;
}

TopPage *page_close(TopPage *page)
{
    TopPage *parent = page->parent;

    page_set_reply(page, NULL, NULL);
    g_string_free(page->filter, true);
    g_ptr_array_unref(page->selected);
    arena_free(page->arena);
    g_free(page);
    return parent;
}

void page_set_reply(TopPage *page, Arena *arena, Pfleet__Reply *reply)
{
    if (reply == NULL) {
        g_clear_pointer(&page->list, row_list_free);
    }
    g_clear_error(&page->failure);
    g_clear_pointer(&page->reply_arena, arena_free);
    page->reply_arena = arena;
    page->reply = reply;
}

void page_update_list(TopPage *page, const char *event)
{
    const ListLine *line = row_list_line(page->list, page->cursor);
    guint identity = line != NULL && page->cursor > 0 ? line->identity : 0;

    g_clear_pointer(&page->list, row_list_free);
    if (page->reply == NULL) {
        return;
    }
    page->list = row_list_new(page->reply, event, page->filter->str, page->children);
    size_t count = page->list->lines->len;
    page->cursor = MIN(page->cursor, MAX(count, 1) - 1);
    for (size_t i = 0; identity != 0 && i < count; i++) {
        if (row_list_line(page->list, i)->identity == identity) {
            page->cursor = i;
        }
    }
}

static TopPage *page_under(TopPage *parent)
{
    TopPage *page = page_new(NULL, false);

    page->parent = parent;
    page->function = parent->function;
    return page;
}

static const char *cell_of(const TopPage *page, const Pfleet__Row *row, const char *key)
{
    for (size_t i = 0; i < page->reply->n_keys; i++) {
        if (strcmp(page->reply->keys[i], key) == 0) {
            return row->cells[i];
        }
    }
    return NULL;
}

// A selector of functions matches only the leaf frame, so a page that has a focus uses that
// instead.
static void select_row(TopPage *page, const Pfleet__Row *row)
{
    const Pfleet__Reply *reply = page->parent->reply;
    SortKey key;

    for (size_t i = 0; i < reply->n_keys; i++) {
        if (sort_key_parse(reply->keys[i], &key, NULL) && key.id != KEY_TIME &&
            (page->focus == NULL || key.scope < SCOPE_FUNCTION)) {
            g_ptr_array_add(page->selected, arena_strdup(page->arena, reply->keys[i]));
            g_ptr_array_add(page->selected, arena_strdup(page->arena, row->cells[i]));
        }
    }
}

static void select_function(TopPage *page, const Pfleet__Row *row, const char *function,
                            bool to_hosts)
{
    page->function = arena_strdup(page->arena, function);
    page->focus = page->parent->children ? page->function : NULL;
    page->keys = to_hosts ? "host" : NULL;
    page->title = arena_printf(page->arena, "%s of %s", to_hosts ? "hosts" : "callers",
                               function[0] != '\0' ? function : UNKNOWN_NAME);
    select_row(page, row);
}

static void select_row_parts(TopPage *page, const Pfleet__Row *row, bool to_hosts)
{
    page->keys = to_hosts ? "host" : page->function != NULL ? "comm,pid" : "dso,sym";
    page->title = to_hosts ? "hosts of" : "";
    select_row(page, row);
    for (size_t i = 1; i < page->selected->len; i += 2) {
        const char *name = page->selected->pdata[i];
        page->title = arena_printf(page->arena, "%s%s%s", page->title, page->title[0] ? " " : "",
                                   name[0] != '\0' ? name : UNKNOWN_NAME);
    }
}

static void select_caller(TopPage *page, const Branch *branch, bool has_focus)
{
    for (const TopPage *level = page->parent; level != NULL; level = level->parent) {
        has_focus |= level->focus != NULL;
    }
    page->keys = "host";
    page->title = "hosts";
    if (branch->depth > 0 && !has_focus) {
        page->focus = arena_strdup(page->arena, branch->frame->name);
        page->title = arena_printf(page->arena, "hosts under %s", page->focus);
    }
}

// The focus globs of a query are alternatives, so one cannot narrow another.
static TopPage *open_line(TopPage *parent, bool has_focus, bool to_hosts)
{
    const ListLine *line = row_list_line(parent->list, parent->cursor);
    const Pfleet__Row *row = line != NULL ? line->row : NULL;
    const char *function = row && !parent->function ? cell_of(parent, row, "sym") : NULL;
    bool is_finest = row && parent->function && cell_of(parent, row, "pid") != NULL;

    if (line == NULL || is_finest || (function != NULL && parent->children && has_focus)) {
        return NULL;
    }
    TopPage *page = page_under(parent);
    if (row == NULL) {
        select_caller(page, &line->branch, has_focus);
    } else if (function != NULL) {
        select_function(page, row, function, to_hosts);
    } else {
        select_row_parts(page, row, to_hosts);
    }
    return page;
}

TopPage *page_open_row(TopPage *page, bool has_focus)
{
    return open_line(page, has_focus, false);
}

TopPage *page_open_hosts(TopPage *page, bool has_focus)
{
    return open_line(page, has_focus, true);
}

// A glob that matches this name alone: operator* is not every operator.
static char *exact_glob(Arena *arena, const char *name)
{
    g_autofree char *glob = text_escape_glob(name);

    return arena_strdup(arena, glob);
}

static void add_selectors(const TopPage *page, Arena *arena, Pfleet__Query *query)
{
    for (size_t i = 0; i < page->selected->len; i += 2) {
        Pfleet__Selector *selector = MESSAGE_NEW(arena, selector);
        selector->key = page->selected->pdata[i];
        MESSAGE_APPEND(arena, selector, globs, exact_glob(arena, page->selected->pdata[i + 1]));
        MESSAGE_APPEND(arena, query, selectors, selector);
    }
    if (page->focus != NULL) {
        MESSAGE_APPEND(arena, query, focus, exact_glob(arena, page->focus));
    }
}

void page_complete_query(const TopPage *page, Selection *selection)
{
    Pfleet__Query *query = selection->query;

    add_selectors(page, selection->arena, query);
    for (const TopPage *level = page->parent; level != NULL; level = level->parent) {
        add_selectors(level, selection->arena, query);
    }
    if (page->keys == NULL) {
        query->view = PFLEET__VIEW__CALLERS;
        MESSAGE_APPEND(selection->arena, query, function,
                       exact_glob(selection->arena, page->function));
        return;
    }
    selection_set_keys(selection, page->keys, NULL);
    query->children = page->children;
    query->top = page->filter->len > 0 ? 0 : ROW_LIST_LINES_MAX;
}
