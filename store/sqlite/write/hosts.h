// The table of hosts, which has the latest window of each.
#pragma once

#include "store/sqlite/format/window.h"

void hosts_note_window(Sql *sql, uint32_t host, const Window *window);

// Removes what is kept of a host beside its windows.
void hosts_forget(Sql *sql, uint32_t host);

typedef struct {
    uint32_t id; // name
    char *name;
} HostName;

typedef enum {
    HOSTS_CONTINUOUS, // those that have continuous data
    HOSTS_ALL,        // and those that only a capture may know
} HostGroupRollup;

// An array of HostName, sorted by name: the hosts that match one of `globs`, and one of `allowed`
// unless that is NULL.
GArray *hosts_matching(Sql *sql, HostGroupRollup among, char *const *globs, size_t count,
                       GStrv allowed);
