// What one or more windows of a host say about time. A query adds up a host's windows to describe
// the host, and a roll-up adds them up to make a longer window, so both must follow the same rules.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t start_ns;
    int64_t last_start_ns; // of the last batch
    int64_t last_end_ns;
    int64_t interval_ns;     // of the last batch
    int64_t clock_offset_ns; // of the last batch whose time was corrected
    int64_t corrected_ns;    // the start of that batch
    uint64_t batches;
    uint64_t dropped_batches;

    // An agent picks a new instance each time it starts. It is 0 if it is unknown.
    uint64_t instance;
    int64_t instance_end_ns; // only in a sum: the end of the windows of `instance`
    bool is_name_shared;     // two instances ran at once, so two agents use the host's name
} WindowTimes;

// Adds a window to a sum that started as zeros. Windows must come in the order of their starts.
// Returns whether the window has the latest batch so far.
bool window_times_add(WindowTimes *sum, const WindowTimes *window);
