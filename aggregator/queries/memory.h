// How much memory this process has, and how much it may have.
#pragma once

#include <stdint.h>

// The process's resident anonymous memory, in bytes; 0 if /proc cannot be read.
int64_t memory_in_use(void);

// The least of the machine's memory and the limits of this process's cgroup and those above it.
// `fallback` stands in for the cgroups' limits if there are none.
int64_t memory_limit(int64_t fallback);
