#include "formats/import/reader.h"

void reading_notice(Reading *reading, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(reading->import->notices, g_strconcat(reading->name, ": ", text, NULL));
}

void reading_skip_line(Reading *reading, uint64_t line_number)
{
    if (reading->bad_lines++ == 0 || line_number < reading->first_bad_line) {
        reading->first_bad_line = line_number;
    }
}

char *reading_next_line(Reading *reading)
{
    size_t length = 0;

    for (char *line = NULL; (line = input_line(reading->input, &length)) != NULL;) {
        if (strcspn(line, "\r") != length) {
            reading_skip_line(reading, input_line_number(reading->input));
        } else if (length > 0) {
            return line;
        }
    }
    return NULL;
}
