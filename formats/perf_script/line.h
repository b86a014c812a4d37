// The lines of `perf script`, whichever fields -F chose. A sample is a header and then its frames:
//
//   [COMM] [[PID/]TID] [[CPU]] [MISC] [TIME:] [PERIOD] [EVENT:] [TRACE] [FRAME]
//           ADDRESS [SYMBOL[+OFFSET]] [(DSO)]
//     FILE:LINE
//
// The indentation may be gone, as from text that has been pasted somewhere.
//
// A parser that succeeds cuts the line into the pieces of its result. One that fails changes
// nothing.
#pragma once

#include "base/units.h"

typedef struct {
    uint64_t address;
    const char *symbol; // "" if there is none
    const char *dso;    // NULL if there is none
    bool is_inlined;
} PerfFrame;

typedef struct {
    const char *comm;
    uint32_t pid; // 0 if there is none
    uint32_t tid;
    bool is_bare; // it has no time, so only frames after it can confirm that it is a header
    bool has_time;
    int64_t time_ns;
    bool has_period;
    uint64_t period;
    const char *event; // NULL if there is none
    char *rest;
} PerfHeader;

typedef struct {
    const char *file;
    uint32_t line; // 0 if perf did not know it
    bool is_inlined;
} PerfSource;

// Parses a header that has a time, or an event after a number.
bool perf_header_parse(char *line, PerfHeader *header);

// Parses a header that has neither: "COMM [PID/]TID" or "COMM EVENT:". Many other lines look so.
bool perf_bare_header_parse(char *line, PerfHeader *header);

// The frame that ends the header of a sample without a call chain.
bool perf_header_frame(const PerfHeader *header, PerfFrame *frame);

// Without indentation, a line that has only an address could be any short word. It is refused if
// frames are known to have dsos.
bool perf_frame_parse(char *line, bool has_dsos, PerfFrame *frame);
bool perf_source_parse(char *line, PerfSource *source);
