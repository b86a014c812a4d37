// Sets of CPUs, which may have gaps.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CPUS_MAX = 8192
};

typedef struct {
    uint64_t words[CPUS_MAX / 64];
} CpuSet;

// Reads the kernel's list format, "0-3,8". NULL is the empty set.
CpuSet cpus_parse(const char *list);
CpuSet cpus_online(void);

// The CPUs on which the kernel stops its tick, so that a task can run without interruptions.
CpuSet cpus_nohz_full(void);
bool cpus_have_nohz_full(void);

bool cpus_contain(const CpuSet *set, int cpu);
int cpus_count(const CpuSet *set);

// The lowest member above `after`, or -1. Start with -1.
int cpus_next(const CpuSet *set, int after);

// In the kernel's list format.
char *cpus_format(const CpuSet *set);
