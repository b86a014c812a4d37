// One file that is being imported, as the reader of its format sees it.
#pragma once

#include "formats/reader/batcher.h"
#include "formats/reader/import_run.h"
#include "formats/reader/input.h"

#define FORMATS_HINT                                                                               \
    "\nhint: pfleet imports `perf script` text, folded stacks, pprof, perf.data and its own "      \
    "databases"

// Ends a message such as "it has negative values, ".
#define DIFFERENCE_REFUSAL                                                                         \
    "as a differential profile does\n"                                                             \
    "hint: import each profile into a file of its own, and compare them with `pfleet diff`"

typedef struct {
    ImportRun *import;
    const char *name; // for messages
    const char *path; // NULL if the content cannot be opened by name
    bool is_copy;     // the path is of a temporary file, which is removed when the reader returns
    bool is_deferred; // the reader sets this if it adds no samples now, but delivers them later
    ImportInput *input;
    Batcher *batcher; // takes the samples

    // The data is moved so that it ends at this time, which starts as the present. A reader whose
    // times count from 1970 sets it to 0.
    int64_t ended_ns;

    // A reader of text counts the good lines. The file is refused if most lines are bad.
    uint64_t good_lines;
    uint64_t bad_lines;
    uint64_t first_bad_line;
} ImportFile;

// Tells whether a file that starts with these bytes is of a format. A NUL follows them.
typedef bool FormatRecognizer(const char *start, size_t size);

// Reads the whole file, and gives its samples to the batcher.
typedef bool FormatReader(ImportFile *file, GError **error);

// Adds a notice for the user, which starts with the file's name.
void import_file_notice(ImportFile *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Counts a line as bad.
void import_file_skip_line(ImportFile *file, uint64_t line_number);

// The next line that is not blank and is text; NULL at the end.
char *import_file_next_line(ImportFile *file);
