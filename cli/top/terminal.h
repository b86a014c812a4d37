// The terminal, through ncurses. It is restored on every exit that a program can notice.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_BAR, // across the screen
    STYLE_CURSOR,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_WARNING,
} TerminalStyle;

// Keys that are not characters.
enum {
    PRESS_NONE = -1,
    PRESS_OTHER = -2, // a change of size is one
    PRESS_UP = -3,
    PRESS_DOWN = -4,
    PRESS_LEFT = -5,
    PRESS_RIGHT = -6,
    PRESS_PAGE_UP = -7,
    PRESS_PAGE_DOWN = -8,
    PRESS_HOME = -9,
    PRESS_END = -10,
    PRESS_ENTER = '\n',
    PRESS_ERASE = '\b',
    PRESS_ESCAPE = '\033',
};

// Fails with ERROR_USAGE unless standard input and output are a terminal.
bool terminal_check(GError **error);

bool terminal_open(GError **error);
void terminal_close(void);

// A character, or one of the above. Never waits.
int terminal_read_key(void);

int terminal_width(void);
int terminal_height(void);

// Nothing changes on the screen until it is shown.
void terminal_erase_from(int row);
void terminal_show(void);

// Writes any bytes from a column on, cut at the edge, and gives the column after them.
int terminal_write(int row, int column, TerminalStyle style, const char *text);

// Restyles so many columns; -1 is the rest of the row.
void terminal_restyle(int row, int column, int count, TerminalStyle style);
