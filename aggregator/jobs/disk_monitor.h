// Watches the free space under a SQLite store, and logs when it runs short. For one thread.
#pragma once

#include "base/units.h"

typedef struct DiskMonitor DiskMonitor;

// The path is borrowed.
DiskMonitor *disk_monitor_new(const char *state, uint64_t size_max);
void disk_monitor_free(DiskMonitor *monitor);

// Looks at the disk, unless it has done so within the last second.
void disk_monitor_update(DiskMonitor *monitor);

// Describes the shortage, with a hint. Returns NULL if there is enough space.
char *disk_monitor_problem(const DiskMonitor *monitor);
