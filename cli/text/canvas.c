#include "cli/text/canvas.h"

#include "base/text.h"

void canvas_write(const Canvas *canvas, Ink ink, const char *text)
{
    static const int codes[] = {[INK_BOLD] = 1, [INK_FAINT] = 2, [INK_RED] = 31, [INK_GREEN] = 32};

    if (canvas->colour && ink != INK_PLAIN) {
        fprintf(canvas->file, "\033[%dm%s\033[m", codes[ink], text);
    } else {
        fputs_unlocked(text, canvas->file);
    }
}

static void write_text_only(const Canvas *canvas, const char *text)
{
    if (canvas->format == FORMAT_TEXT) {
        fputs(text, canvas->file);
    }
}

void canvas_comment(const Canvas *canvas, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *comment = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = text_printable(comment);
    g_autofree char *line = g_strconcat("# ", safe, "\n", NULL);
    write_text_only(canvas, line);
}

void canvas_blank_comment(const Canvas *canvas)
{
    write_text_only(canvas, "#\n");
}

void canvas_next_section(const Canvas *canvas)
{
    if (canvas->has_table) {
        write_text_only(canvas, "\n");
    }
}
