// A function at one address, and the place in its source that the address stands for.
//
// An address has one frame for the function that was compiled there, and one more for each function
// that was inlined at it. They are listed outermost first. The place in the innermost frame is that
// of the instruction; in any other it is the call that the compiler replaced with the next frame.
#pragma once

#include <stdint.h>

enum {
    SOURCE_FRAMES_MAX = 65 // at one address
};

// Unknown text is NULL or "", and an unknown line is 0.
typedef struct {
    const char *name;
    const char *file; // a base name
    uint32_t line;
    uint32_t start_line; // where the function is declared
} SourceFrame;
