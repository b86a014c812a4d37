// What /proc and the cgroup files say of threads at this moment.
#pragma once

#include <stdint.h>

#include "collect/target/target.h"

typedef enum {
    THREAD_GONE, // or a zombie
    THREAD_RUNNABLE,
    THREAD_BLOCKED,
} ThreadState;

typedef struct {
    ThreadState state;
    uint32_t pid;
    uint64_t switches; // how often it has left a CPU
} ThreadStatus;

ThreadStatus threads_read_status(uint32_t tid);

// The set of the target's tids. It is empty for a command.
GHashTable *threads_list(const Target *target);

// Whether the target has a thread that is not in an earlier list.
bool threads_have_started(const Target *target, GHashTable *earlier);
