// Finds the frames of one sample, from the kernel's call chain and the copy of the user stack.
// Not thread-safe.
//
// A frame is a piece of code and an address in it. Code is numbered by the window, so unwinding
// adds the files that it meets to the window, but it counts nothing there.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/process/binaries.h"

enum {
    SAMPLE_USER_FRAMES_MAX = 1024,
    SAMPLE_FRAMES_MAX = 2 * SAMPLE_USER_FRAMES_MAX,
};

// The frames run from the leaf to the root. A stack whose root was not reached ends with one more
// frame, of CODE_TRUNCATED.
typedef struct {
    size_t count; // at least 1
    StackNode frames[SAMPLE_FRAMES_MAX + 1];
    // As in UnwindFrame, for the frames that were unwound from the copy; 0 for the others.
    uint64_t stack_pointers[SAMPLE_FRAMES_MAX + 1];
} SampleStack;

// What a sample is unwound against. `process` is the sample's, and is one of `processes`.
typedef struct {
    Binaries *binaries;
    const Processes *processes;
    Process *process;
    SampleWindow *window;
} SampleContext;

void sample_unwinder_run(const SampleContext *context, const SampleRecord *sample,
                         SampleStack *stack);
