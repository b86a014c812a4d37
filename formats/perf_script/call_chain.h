// The frames of one sample of `perf script`, gathered line by line.
#pragma once

#include "formats/import/reader.h"
#include "formats/perf_script/line.h"

typedef struct {
    Reading *reading;
    GArray *links;  // the leaf first
    GArray *frames; // of FunctionInfo
    bool has_dsos;  // anywhere in the file so far

    // These are of the sample in hand.
    Arena *arena;
    bool has_frame_lines;
    const char *file;
    uint32_t line;
} PerfChain;

PerfChain perf_chain_new(Reading *reading);
void perf_chain_clear(PerfChain *chain);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfChain, perf_chain_clear)

// Forgets the last sample, and all that is in the arena.
void perf_chain_start(PerfChain *chain, const PerfHeader *header);

// False unless the line is a frame, or the source line of one.
bool perf_chain_add_line(PerfChain *chain, char *line);

// Gives the sample its frames and its source line.
void perf_chain_finish(PerfChain *chain, Sample *sample);
