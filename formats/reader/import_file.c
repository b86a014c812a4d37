#include "formats/reader/import_file.h"

void import_file_notice(ImportFile *file, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(file->import->notices, g_strconcat(file->name, ": ", text, NULL));
}

void import_file_skip_line(ImportFile *file, uint64_t line_number)
{
    if (file->bad_lines++ == 0 || line_number < file->first_bad_line) {
        file->first_bad_line = line_number;
    }
}

char *import_file_next_line(ImportFile *file)
{
    size_t length = 0;

    for (char *line = NULL; (line = input_line(file->input, &length)) != NULL;) {
        if (strcspn(line, "\r") != length) {
            import_file_skip_line(file, input_line_number(file->input));
        } else if (length > 0) {
            return line;
        }
    }
    return NULL;
}
