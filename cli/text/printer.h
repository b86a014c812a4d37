// A file that text, CSV or JSON is printed to, and what it can show.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
} OutputFormat;

// Renderers ignore failed writes: whoever opened the file checks it once, at the end.
typedef struct {
    FILE *file;
    OutputFormat format;
    size_t width; // of the terminal; 0 if lines may be of any length
    bool colour;
    bool has_table; // a table has been printed, so in CSV the next has no headings
} Printer;

typedef enum {
    TEXT_PLAIN,
    TEXT_BOLD,
    TEXT_FAINT,
    TEXT_RED,
    TEXT_GREEN,
} TextStyle;

// Writes text that is already printable.
void printer_write(const Printer *printer, TextStyle text_style, const char *text);

// These three write only in FORMAT_TEXT.
void printer_comment(const Printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3); // # text
void printer_blank_comment(const Printer *printer);
void printer_next_section(const Printer *printer); // a blank line, if a table came before
