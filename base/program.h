// What the three programs' main() functions share. Libraries never call these.
#pragma once

// Names the program in messages and makes globs understand UTF-8.
void program_init(const char *name);

// Blocks SIGINT, SIGTERM and SIGHUP, and returns a signalfd for them. Call it before any thread.
int program_stop_signals(void);
