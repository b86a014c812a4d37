// The table of hosts, which has the latest window of each.
#pragma once

#include "store/sqlite/format/window.h"

// Makes the window the host's latest, unless it has a later one. `host` is the id of its name.
void hosts_note_window(Sql *sql, uint32_t host, const Window *window);

// Removes what is kept of a host beside its windows.
void hosts_forget(Sql *sql, uint32_t host);
