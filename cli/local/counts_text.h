// Counts from this machine, in the layouts of `perf stat`, or as JSON.
#pragma once

#include "cli/local/counts.h"
#include "cli/text/printer.h"

typedef struct {
    const char *subject;   // "'make -j8'", "'system wide'"
    const char *separator; // in FORMAT_CSV
    bool verbose;
    double interval_end_s; // since the start, under -I; else NAN
} CountsStyle;

void counts_text_print(Printer *printer, const Counts *counts, const CountsStyle *style);
