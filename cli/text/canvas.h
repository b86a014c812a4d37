// Where a renderer draws, and what that place can show.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
} Format;

// Renderers ignore failed writes: whoever opened the file checks it once, at the end.
typedef struct {
    FILE *file;
    Format format;
    size_t width; // of the terminal; 0 if lines may be of any length
    bool colour;
    bool has_table; // one has been printed, so in CSV the next continues it
} Canvas;

typedef enum {
    INK_PLAIN,
    INK_BOLD,
    INK_FAINT,
    INK_RED,
    INK_GREEN,
} Ink;

// Writes text that is already printable.
void canvas_write(const Canvas *canvas, Ink ink, const char *text);

// These three write only in FORMAT_TEXT.
void canvas_comment(const Canvas *canvas, const char *format, ...) G_GNUC_PRINTF(2, 3); // # text
void canvas_blank_comment(const Canvas *canvas);
void canvas_next_section(const Canvas *canvas); // a blank line, if a table came before
