// What the readers of the formats share. Private to cli/import.
#pragma once

#include "formats/import/assembler.h"
#include "formats/import/import.h"
#include "formats/import/input.h"

#define FORMATS_HINT                                                                               \
    "\nhint: pfleet imports `perf script` text, folded stacks, pprof, perf.data and its own "      \
    "databases"

#define DIFFERENCE_REFUSAL                                                                         \
    "as a differential profile does\n"                                                             \
    "hint: import each profile into a file of its own, and compare them with `pfleet diff`"

// One file on its way in.
typedef struct {
    Import *import;
    const char *name; // for messages
    const char *path; // NULL if the content cannot be opened by name
    bool is_copy;     // the path is of a temporary file, which goes when the reader returns
    bool is_deferred; // the reader has staged nothing, and its data is delivered later
    Input *input;
    Input *leaves; // a frame for each sample of `perf script`, on a line of its own; may be NULL
    Assembler *assembler;

    // A reader whose clock does not count from 1970 says when its data ended; 0 if it does.
    int64_t ended_ns;

    uint64_t good_lines;
    uint64_t bad_lines;
    uint64_t first_bad_line;
} Reading;

typedef bool Reader(Reading *reading, GError **error);

Reader read_database;
Reader read_folded;
Reader read_perf_data;
Reader read_perf_script;
Reader read_pprof;

void database_free(Database *database);
bool is_folded_line(const char *line);

void reading_notice(Reading *reading, const char *format, ...) G_GNUC_PRINTF(2, 3);
void reading_skip_line(Reading *reading, uint64_t line_number);

// The next line that is not blank and is text; NULL at the end.
char *reading_next_line(Reading *reading);
