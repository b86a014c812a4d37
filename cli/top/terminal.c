#include "cli/top/terminal.h"

#include <curses.h>
#include <signal.h>
#include <unistd.h>
#include <wchar.h>

#include "base/error.h"
#include "base/text.h"

enum {
    ESCAPE_DELAY_MS = 50
};

// A style's number is that of its colour pair.
static const struct {
    attr_t attributes;
    short colour;
} styles[] = {
    [STYLE_PLAIN] = {A_NORMAL, -1},
    [STYLE_BOLD] = {A_BOLD, -1},
    [STYLE_FAINT] = {A_DIM, -1},
    [STYLE_BAR] = {A_REVERSE, -1},
    [STYLE_CURSOR] = {A_REVERSE, COLOR_CYAN},
    [STYLE_HOT] = {A_NORMAL, COLOR_RED},
    [STYLE_WARM] = {A_NORMAL, COLOR_GREEN},
    [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
};

static const int fatal_signals[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS};

static SCREEN *screen;
static bool has_colour;

bool terminal_check(GError **error)
{
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           fail(error, ERROR_USAGE,
                "top needs a terminal\nhint: over ssh add -t; in a script, use `pfleet report "
                "--since 1m`");
}

static void on_fatal_signal(int number)
{
    endwin(); // not safe in a handler, but there is nothing left to lose
    raise(number);
}

static void start_colours(void)
{
    has_colour = (g_getenv("NO_COLOR") ?: "")[0] == '\0' && has_colors() && start_color() == OK &&
                 use_default_colors() == OK;
    for (size_t i = 1; has_colour && i < G_N_ELEMENTS(styles); i++) {
        init_pair((short)i, styles[i].colour, -1);
    }
}

bool terminal_open(GError **error)
{
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND};

    screen = newterm(NULL, stdout, stdin);
    if (screen == NULL || tigetstr("cup") == NULL) {
        terminal_close();
        return fail(error, ERROR_FAILED,
                    "cannot draw on a terminal of type '%s'\nhint: try TERM=xterm-256color",
                    g_getenv("TERM") ?: "");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        sigaction(fatal_signals[i], &action, NULL);
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    start_colours();
    return true;
}

void terminal_close(void)
{
    if (screen != NULL) {
        endwin();
        delscreen(g_steal_pointer(&screen));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        signal(fatal_signals[i], SIG_DFL);
    }
}

int terminal_read_key(void)
{
    static const int presses[][2] = {
        {KEY_UP, PRESS_UP},           {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},     {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},       {KEY_END, PRESS_END},       {KEY_ENTER, PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_ERASE},
    };
    wint_t key = 0;
    int kind = get_wch(&key);

    if (kind != KEY_CODE_YES) {
        return kind == ERR ? PRESS_NONE : key == '\177' ? PRESS_ERASE : (int)key;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(presses); i++) {
        if (presses[i][0] == (int)key) {
            return presses[i][1];
        }
    }
    return PRESS_OTHER;
}

int terminal_width(void)
{
    return COLS;
}

int terminal_height(void)
{
    return LINES;
}

void terminal_erase_from(int row)
{
    move(row, 0);
    clrtobot();
}

void terminal_show(void)
{
    refresh();
}

static short pair_of(TerminalStyle style)
{
    return (short)(has_colour ? style : 0);
}

int terminal_write(int row, int column, TerminalStyle style, const char *text)
{
    g_autofree char *safe = text_printable(text);

    if (move(row, column) == ERR) {
        return column;
    }
    attr_set(styles[style].attributes, pair_of(style), NULL);
    for (const char *at = safe; *at != '\0'; at = g_utf8_next_char(at)) {
        wchar_t character = (wchar_t)g_utf8_get_char(at);
        character = wcwidth(character) < 0 ? L'?' : character;
        column += wcwidth(character);
        if (column > COLS) {
            break;
        }
        addnwstr(&character, 1);
    }
    return column;
}

void terminal_restyle(int row, int column, int count, TerminalStyle style)
{
    mvchgat(row, column, count, styles[style].attributes, pair_of(style), NULL);
}
