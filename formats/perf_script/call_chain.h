// The frames of one sample of `perf script`, gathered line by line.
#pragma once

#include "formats/perf_script/line.h"
#include "formats/reader/import_file.h"

typedef struct {
    ImportFile *file;
    ImportInput *leaves; // as in perf_script_read_with_leaves(); may be NULL
    GArray *links;       // the frames as perf wrote them, the leaf first
    GArray *frames;      // of ImportFrame
    bool has_dsos;       // anywhere in the file so far

    // These are of the current sample.
    Arena *arena;
    bool has_frame_lines;
} PerfChain;

PerfChain perf_chain_new(ImportFile *file, ImportInput *leaves);
void perf_chain_clear(PerfChain *chain);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfChain, perf_chain_clear)

// Forgets the last sample, and all that is in the arena.
void perf_chain_start(PerfChain *chain, const PerfHeader *header);

// False unless the line is a frame, or the source line of one.
bool perf_chain_add_line(PerfChain *chain, char *line);

// Gives the sample its frames, which last until the next sample starts.
void perf_chain_finish(PerfChain *chain, ImportSample *sample);
