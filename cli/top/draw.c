// Draws the screen: a title, the samples, the hosts, the path of pages, the table, a notice and the
// keys.
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/top/terminal.h"
#include "cli/top/top.h"
#include "query/reply/wording.h"

enum {
    ROW_TITLE,
    ROW_SAMPLES,
    ROW_HOSTS,
    ROW_PATH,
    ROW_HEADINGS,
    ROW_FIRST,
    ROWS_BELOW = 2,
};

static const char *const help[][2] = {
    {"Up Down", "move; also j k, PgUp PgDn, Home End"},
    {"Enter", "open the row: a function's callers, then their hosts"},
    {"h", "open the row's hosts"},
    {"Esc Left", "clear the filter, or go back"},
    {"/", "show only the rows that hold some text"},
    {"s", "sort by function, command, binary, host, process, service and more"},
    {"c", "rank functions together with what they call"},
    {"e", "show the next event"},
    {"+ -", "widen or narrow the range"},
    {"p Space", "pause; rows can still be opened"},
    {"q", "quit"},
};

// The most important come first, because a narrow terminal drops the last ones.
static const char *const key_hints[][2] = {
    {"?", "help"},   {"q", "quit"},   {"Enter", "open"}, {"Esc", "back"},
    {"/", "filter"}, {"s", "sort"},   {"p", "pause"},    {"c", "children"},
    {"h", "hosts"},  {"+-", "range"}, {"e", "event"},
};

size_t top_rows_shown(void)
{
    return (size_t)MAX(terminal_height() - ROW_FIRST - ROWS_BELOW, 1);
}

static ShortText describe_state(const Top *top)
{
    int64_t waited_s = (clock_monotonic_ns() - top->query_start_ns) / NS_PER_SECOND;

    if (page_loader_fd(&top->loader) >= 0 && waited_s > 0) {
        return short_printf("querying, %s", duration_format(waited_s * NS_PER_SECOND).text);
    }
    if (top->page->failure != NULL && !error_is(top->page->failure, ERROR_NO_DATA)) {
        return (ShortText){"STALE"};
    }
    return short_printf("%s", top->is_paused ? "PAUSED" : top->has_ended ? "ENDED" : "live");
}

static void draw_title(const Top *top)
{
    const Pfleet__Reply *reply = top->page->reply;
    g_autoptr(GString) title = g_string_new(NULL);
    ShortText state = short_printf("  %.40s ", describe_state(top).text);

    g_string_printf(title, " pfleet top  %s", top->source_name);
    if (top->loader.view->selection.query->since == NULL) {
        g_string_append_printf(title, "  last %s", duration_format(top->loader.window_ns).text);
    }
    ShortText range =
        reply != NULL ? moment_format_range(reply->since_ns, reply->until_ns) : (ShortText){""};
    if (title->len + strlen("  ") + strlen(range.text) + strlen(state.text) <=
        (size_t)terminal_width()) {
        g_string_append_printf(title, "  %s", range.text);
    }
    terminal_write(ROW_TITLE, 0, STYLE_BAR, title->str);
    terminal_write(ROW_TITLE, MAX(terminal_width() - (int)strlen(state.text), 0), STYLE_BAR,
                   state.text);
    terminal_restyle(ROW_TITLE, 0, -1, STYLE_BAR);
}

static void draw_labelled(int row, const char *name, TerminalStyle style, const char *text)
{
    terminal_write(row, terminal_write(row, 1, STYLE_FAINT, name), style, text);
}

static void draw_summary(const RowList *list)
{
    g_autofree char *samples = profile_describe(list->profile);
    g_autofree char *hosts = reply_describe_hosts(list->reply, NULL);

    draw_labelled(ROW_SAMPLES, "Samples: ", list->profile->lost > 0 ? STYLE_WARNING : STYLE_PLAIN,
                  samples);
    draw_labelled(ROW_HOSTS,
                  "Hosts:   ", list->reply->n_missing_hosts > 0 ? STYLE_WARNING : STYLE_PLAIN,
                  hosts);
}

// If the path does not fit, the titles of the farthest pages are left out.
static void draw_path(const TopPage *page)
{
    g_autoptr(GString) here = g_string_new(page->title);
    g_autoptr(GString) ancestors = g_string_new(NULL);

    if (page->keys != NULL &&
        !(strcmp(page->keys, "host") == 0 && g_str_has_prefix(page->title, "hosts"))) {
        g_string_append_printf(here, ", by %s", page->keys);
    }
    if (page->filter->len > 0) {
        g_string_append_printf(here, ", holding '%s'", page->filter->str);
    }
    for (const TopPage *level = page->parent; level != NULL; level = level->parent) {
        if (ancestors->len + here->len + strlen(level->title) + strlen(" ... >  > ") >
            (size_t)terminal_width()) {
            g_string_prepend(ancestors, "... > ");
            break;
        }
        g_string_prepend(g_string_prepend(ancestors, " > "), level->title);
    }
    draw_labelled(ROW_PATH, ancestors->str, STYLE_BOLD, here->str);
}

static void scroll_to_cursor(TopPage *page)
{
    size_t shown = top_rows_shown();
    size_t count = MAX(page->list->lines->len, shown);

    page->first_shown = MIN(page->first_shown, MIN(page->cursor, count - shown));
    page->first_shown = MAX(page->first_shown + shown, page->cursor + 1) - shown;
}

static void draw_table(TopPage *page)
{
    size_t width = (size_t)terminal_width();
    g_auto(GStrv) texts = row_list_format(page->list, width);

    scroll_to_cursor(page);
    terminal_write(ROW_HEADINGS, 0, STYLE_BAR, texts[0]);
    terminal_restyle(ROW_HEADINGS, 0, -1, STYLE_BAR);
    for (size_t i = 0; i < MIN(top_rows_shown(), page->list->lines->len); i++) {
        size_t index = page->first_shown + i;
        double percent = row_list_line(page->list, index)->percent;
        int row = ROW_FIRST + (int)i;

        terminal_write(row, 0, STYLE_PLAIN, texts[1 + index]);
        terminal_restyle(row, 0, row_list_overhead_width(width),
                         percent >= 5     ? STYLE_HOT
                         : percent >= 0.5 ? STYLE_WARM
                                          : STYLE_FAINT);
        if (index == page->cursor) {
            terminal_write(row, 0, STYLE_PLAIN, ">");
            terminal_restyle(row, 0, -1, STYLE_CURSOR);
        }
    }
    if (page->list->lines->len == 0) {
        terminal_write(ROW_FIRST + 1, 2, STYLE_PLAIN, "No row holds that; Esc clears the filter.");
    }
}

// Returns the first row below the paragraph.
static int draw_paragraph(int row, TerminalStyle style, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = 1;

    for (char **word = words; *word != NULL; word++) {
        if (column > 1 && column + 1 + (int)g_utf8_strlen(*word, -1) >= terminal_width()) {
            column = 1;
            row++;
        }
        column = terminal_write(row, column + 1, style, *word);
    }
    return row + 1;
}

static void draw_failure(const GError *failure)
{
    g_auto(GStrv) parts = g_strsplit(failure->message, "\n", -1);
    int row = ROW_FIRST;

    for (char **part = parts; *part != NULL; part++) {
        row = draw_paragraph(row, part == parts ? STYLE_BOLD : STYLE_PLAIN, *part);
    }
}

static void draw_help(const TopPage *page)
{
    int row = ROW_FIRST - 1;

    for (size_t i = 0; i < G_N_ELEMENTS(help); i++, row++) {
        terminal_write(row, 2, STYLE_BOLD, help[i][0]);
        terminal_write(row, 13, STYLE_PLAIN, help[i][1]);
    }
    for (size_t i = 0; page->reply != NULL && i < page->reply->n_notices; i++) {
        row = draw_paragraph(row + (i == 0), STYLE_WARNING, page->reply->notices[i]);
    }
}

static void draw_notice(const Top *top, int row)
{
    const Pfleet__Reply *reply = top->page->reply;
    const GError *failure = top->page->failure;

    if (top->message != NULL) {
        terminal_write(row, 1, STYLE_BOLD, top->message);
    } else if (reply != NULL && failure != NULL) {
        g_autofree char *cause = g_strndup(failure->message, strcspn(failure->message, "\n"));
        draw_labelled(row, "Retrying: ", STYLE_WARNING, cause);
    } else if (reply != NULL && reply->n_notices > 0) {
        draw_labelled(row, short_printf("Notice 1 of %zu (? shows all): ", reply->n_notices).text,
                      STYLE_PLAIN, reply->notices[0]);
    }
}

static void draw_keys(const Top *top, int row)
{
    int column = 0;

    if (top->mode == MODE_HELP) {
        terminal_write(row, 1, STYLE_FAINT, "Press any key.");
        return;
    }
    if (top->mode == MODE_FILTERING) {
        column = terminal_write(row, 1, STYLE_BOLD, "Filter: ");
        column = terminal_write(row, column, STYLE_PLAIN, top->page->filter->str);
        column = terminal_write(row, column, STYLE_BAR, " ");
        terminal_write(row, column + 2, STYLE_FAINT, "Enter keeps it, Esc clears it");
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(key_hints); i++) {
        if (column + (int)(strlen(key_hints[i][0]) + strlen(key_hints[i][1])) + 2 <=
            terminal_width()) {
            column = terminal_write(row, column + 1, STYLE_BOLD, key_hints[i][0]);
            column = terminal_write(row, column + 1, STYLE_FAINT, key_hints[i][1]) + 1;
        }
    }
}

void top_draw(Top *top)
{
    TopPage *page = top->page;
    int last_row = terminal_height() - 1;

    terminal_erase_from(0);
    draw_title(top);
    draw_path(page);
    if (page->list != NULL) {
        draw_summary(page->list);
    }
    if (top->mode == MODE_HELP) {
        draw_help(page);
    } else if (page->list != NULL) {
        draw_table(page);
    } else if (page->failure != NULL) {
        draw_failure(page->failure);
    }
    if (last_row > ROW_FIRST + 1) {
        terminal_erase_from(last_row - 1);
        draw_notice(top, last_row - 1);
        draw_keys(top, last_row);
    }
    terminal_show();
}
