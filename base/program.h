// What the three programs' main() functions share. Libraries never call these.
#pragma once

// Names the program in messages and makes globs understand UTF-8.
void program_init(const char *name);

// Trades a little speed for memory: large blocks go back to the kernel as soon as they are freed.
void program_keep_heap_small(void);

// Blocks SIGINT, SIGTERM and SIGHUP, and returns a signalfd for them. Call it before any thread.
int program_stop_signals(void);
