// A line that shows how long slow work has taken, and how far it has come. It appears after a
// second, and only if stderr is a terminal. There can be only one at a time.
#pragma once

#include <glib.h>
#include <stdatomic.h>

typedef struct Progress Progress;

// `activity` is a word or two, like "copying". Both are borrowed until the end. Any thread may
// change *percent, which is not shown while it is 0; it may be NULL.
Progress *progress_start(const char *activity, const atomic_uint *percent);

// Erases the line, as SIGINT and SIGTERM also do. Call it before printing anything.
void progress_end(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_end)

// Shows progress until the end of the enclosing block.
#define SHOW_PROGRESS(activity, percent)                                                           \
    G_GNUC_UNUSED g_autoptr(Progress) shown_progress = progress_start(activity, percent)
