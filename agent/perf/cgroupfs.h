// The cgroup hierarchy that perf events see: v1's perf_event controller if mounted, else v2.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// `path` starts with "/" at the root. `id` is the one that samples carry.
typedef void (*CgroupVisitor)(void *context, const char *path, uint64_t id);
void cgroupfs_walk(CgroupVisitor visit, void *context);

// The directory of a cgroup, given as a directory or as /proc/PID/cgroup names it.
char *cgroupfs_find(const char *path, GError **error);

// The directory of a systemd unit; ".service" is implied.
char *cgroupfs_find_unit(const char *unit, GError **error);
