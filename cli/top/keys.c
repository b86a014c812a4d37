// What each key does. No key waits: one that needs a new reply only makes a query due.
#include <string.h>

#include "base/clock.h"
#include "cli/top/terminal.h"
#include "cli/top/top.h"

enum {
    FILTER_SIZE_MAX = 200
};

static void query_now(Top *top)
{
    top->next_query_ns = 0;
}

// Drops the rows that are shown, because they do not answer the new query.
static void start_over(Top *top)
{
    page_set_reply(top->page, NULL, NULL);
    top->page->cursor = 0;
    query_now(top);
}

static void move_cursor(TopPage *page, int64_t distance)
{
    int64_t count = page->list != NULL ? page->list->lines->len : 0;

    page->cursor = (size_t)MAX(MIN((int64_t)page->cursor + distance, count - 1), 0);
}

static bool navigate(TopPage *page, int key)
{
    int screenful = (int)top_rows_shown();
    const int moves[][3] = {
        {PRESS_UP, 'k', -1},
        {PRESS_DOWN, 'j', 1},
        {PRESS_PAGE_UP, 'b', -screenful},
        {PRESS_PAGE_DOWN, 'f', screenful},
        {PRESS_HOME, 'g', -ROW_LIST_LINES_MAX},
        {PRESS_END, 'G', ROW_LIST_LINES_MAX},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        if (key == moves[i][0] || key == moves[i][1]) {
            move_cursor(page, moves[i][2]);
            return true;
        }
    }
    return false;
}

// The rows at hand are filtered at once. A new query then finds those that were too small to be
// sent.
static void refilter(Top *top)
{
    top->page->cursor = 0;
    page_update_list(top->page, top->event);
    query_now(top);
}

static void edit_filter(Top *top, int key)
{
    GString *filter = top->page->filter;

    if (key == PRESS_ENTER || key == PRESS_ESCAPE) {
        top->mode = MODE_BROWSING;
    }
    if (key == PRESS_ESCAPE) {
        g_string_truncate(filter, 0);
    } else if (key == PRESS_ERASE && filter->len > 0) {
        g_string_truncate(filter,
                          (size_t)(g_utf8_prev_char(filter->str + filter->len) - filter->str));
    } else if (key >= ' ' && filter->len < FILTER_SIZE_MAX) {
        g_string_append_unichar(filter, (gunichar)key);
    } else {
        navigate(top->page, key);
        return;
    }
    refilter(top);
}

static void open_page(Top *top, TopPage *(*open)(TopPage *, bool))
{
    TopPage *page = open(top->page, top->loader.view->selection.query->n_focus > 0);

    if (page == NULL) {
        top->message = "There is nothing to open here.";
        return;
    }
    top->page = page;
    query_now(top);
}

static void open_row(Top *top)
{
    open_page(top, page_open_row);
}

static void open_hosts(Top *top)
{
    open_page(top, page_open_hosts);
}

static void go_back(Top *top)
{
    if (top->page->filter->len > 0) {
        g_string_truncate(top->page->filter, 0);
        refilter(top);
    } else if (top->page->parent != NULL) {
        top->page = page_close(top->page);
        page_update_list(top->page, top->event);
        query_now(top);
    }
}

static bool check_is_table(Top *top)
{
    top->message =
        top->page->keys == NULL ? "A tree has only one order; go back to a table." : NULL;
    return top->message == NULL;
}

static void sort_by_next(Top *top)
{
    static const char *const sorts[] = {"dso,sym",  "comm,dso,sym", "comm",    "dso",
                                        "host",     "comm,pid",     "service", "unit",
                                        "language", "sym,srcline"};
    size_t next = 0;

    if (!check_is_table(top)) {
        return;
    }
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(sorts); i++) {
        next = strcmp(sorts[i], top->page->keys) == 0 ? i + 1 : next;
    }
    top->page->keys = sorts[next];
    start_over(top);
}

static void toggle_children(Top *top)
{
    if (check_is_table(top)) {
        top->page->children = !top->page->children;
        start_over(top);
    }
}

static void show_next_event(Top *top)
{
    const RowList *list = top->page->list;
    size_t shown = 0;

    if (list == NULL || list->reply->n_profiles == 1) {
        top->message = "There is no other event here.";
        return;
    }
    while (list->reply->profiles[shown] != list->profile) {
        shown++;
    }
    g_free(top->event);
    top->event = g_strdup(list->reply->profiles[(shown + 1) % list->reply->n_profiles]->event);
    top->page->cursor = 0;
    page_update_list(top->page, top->event);
}

static void change_window(Top *top, int direction)
{
    static const int64_t seconds[] = {1, 2, 5, 10, 30, 60, 300, 900, 3600, 6 * 3600, 24 * 3600};
    int64_t longest_ns = top->loader.local ? HISTORY_BATCHES_MAX * NS_PER_SECOND : INT64_MAX;

    if (top->loader.view->selection.query->since != NULL) {
        top->message = "The range was set with --since.";
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
        int64_t window_ns =
            NS_PER_SECOND * seconds[direction > 0 ? i : G_N_ELEMENTS(seconds) - 1 - i];
        if ((window_ns - top->loader.window_ns) * direction > 0 && window_ns <= longest_ns) {
            top->loader.window_ns = window_ns;
            query_now(top);
            return;
        }
    }
}

static void widen(Top *top)
{
    change_window(top, 1);
}

static void narrow(Top *top)
{
    change_window(top, -1);
}

// While paused, every page shows the same range, so that their figures agree.
static void toggle_pause(Top *top)
{
    const Pfleet__Reply *reply = top->page->reply;

    top->is_paused = !top->is_paused;
    top->loader.until_ns = !top->is_paused ? 0 : reply != NULL ? reply->until_ns : clock_wall_ns();
    query_now(top);
}

static void start_filter(Top *top)
{
    top->mode = MODE_FILTERING;
}

static void show_help(Top *top)
{
    top->mode = MODE_HELP;
}

static void quit(Top *top)
{
    top->is_done = true;
}

static const struct {
    void (*act)(Top *top);
    int keys[3];
} bindings[] = {
    {open_row, {PRESS_ENTER, PRESS_RIGHT}},
    {open_hosts, {'h'}},
    {go_back, {PRESS_ESCAPE, PRESS_LEFT, PRESS_ERASE}},
    {start_filter, {'/'}},
    {sort_by_next, {'s'}},
    {toggle_children, {'c'}},
    {show_next_event, {'e'}},
    {widen, {'+', '='}},
    {narrow, {'-'}},
    {toggle_pause, {'p', ' '}},
    {show_help, {'?'}},
    {quit, {'q'}},
};

static void browse(Top *top, int key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(bindings[i].keys); j++) {
            if (key == bindings[i].keys[j]) {
                bindings[i].act(top);
            }
        }
    }
}

void top_press(Top *top, int key)
{
    if (key == PRESS_OTHER || key == '\0') {
        return;
    }
    top->message = NULL;
    if (top->mode == MODE_HELP) {
        top->mode = MODE_BROWSING;
    } else if (top->mode == MODE_FILTERING) {
        edit_filter(top, key);
    } else if (!navigate(top->page, key)) {
        browse(top, key);
    }
}
