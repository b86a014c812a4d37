#include "cli/text/printer.h"

#include "base/text.h"

void printer_write(const Printer *printer, TextStyle text_style, const char *text)
{
    static const int codes[] = {
        [TEXT_BOLD] = 1, [TEXT_FAINT] = 2, [TEXT_RED] = 31, [TEXT_GREEN] = 32};

    if (printer->colour && text_style != TEXT_PLAIN) {
        fprintf(printer->file, "\033[%dm%s\033[m", codes[text_style], text);
    } else {
        fputs_unlocked(text, printer->file);
    }
}

static void write_text_only(const Printer *printer, const char *text)
{
    if (printer->format == FORMAT_TEXT) {
        fputs(text, printer->file);
    }
}

void printer_comment(const Printer *printer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *comment = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = text_printable(comment);
    g_autofree char *line = g_strconcat("# ", safe, "\n", NULL);
    write_text_only(printer, line);
}

void printer_blank_comment(const Printer *printer)
{
    write_text_only(printer, "#\n");
}

void printer_next_section(const Printer *printer)
{
    if (printer->has_table) {
        write_text_only(printer, "\n");
    }
}
