// Which cgroup a sample was taken in. Not thread-safe.
//
// Samples carry the id of a cgroup, which is right even for a process that is gone. Where they do
// not, or where the hierarchy that they come from is not in use (cgroup v1), /proc is asked.
#pragma once

#include "collect/process/processes.h"

typedef struct Cgroups Cgroups;

Cgroups *cgroups_new(void);
void cgroups_free(Cgroups *cgroups);

// Learns of a new cgroup from the kernel's record of it.
void cgroups_add(Cgroups *cgroups, uint64_t id, const char *path);

// The path, valid until the next call, or NULL if it is not known.
const char *cgroups_path(Cgroups *cgroups, uint64_t id, const Processes *processes,
                         Process *process, uint32_t window);

// The most informative path in the text of /proc/PID/cgroup. It is translated to the host's path if
// `cgroups` is not NULL and knows how. NULL if it leads out of this cgroup namespace.
char *cgroups_choose_path(const Cgroups *cgroups, const char *text);
