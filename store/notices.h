// How a store keeps a batch's notices. Each becomes an entry in the store's dictionary of names, so
// that windows can list notices, and roll-ups can merge those lists, by id alone.
//
// The entry for a notice about a host is its text. A notice about a task becomes two entries: the
// text with the executable and the thread's name, and the text with the executable, its build, its
// cgroup and its attributes. That way the number of entries grows with the sum of a program's
// threads and containers, and not with their product. No entry has a pid, since entries last as
// long as the oldest data.
#pragma once

#include "model/batch_builder.h"

// The distinct entries of a checked batch, as UTF-8 text that the array owns.
GPtrArray *notice_entries(const Pfleet__Batch *batch);

typedef struct {
    const char *text;
    bool is_of_task;
    TaskInfo task; // what the entry does not tell is 0 or ""
} Notice;

// The result's text is in the arena.
Notice notice_read(const char *entry, Arena *arena);

// Adds what an entry says to a batch that is being copied out of a store.
void notice_add_to_batch(const char *entry, BatchBuilder *builder);
