// Turns the labels of a pprof profile's samples into pfleet's keys.
//
// A label that is named like a key of a task, such as `comm` or `unit`, sets that key if all its
// values suit it. `host`, `kernel` and `cpu_model` do so only if all samples agree. Any other label
// K becomes the attribute "label.K". A first pass over the samples finds the labels that have too
// many values to keep, such as request ids, so that a label is kept for all samples or for none.
#pragma once

#include "formats/pprof/tables.h"
#include "formats/reader/import_file.h"

typedef struct PprofLabels PprofLabels;

// Makes the first pass over the profile at `path`. The tables must outlast the result.
PprofLabels *pprof_labels_read(PprofTables *tables, const char *path, GError **error);
void pprof_labels_free(PprofLabels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PprofLabels, pprof_labels_free)

// Fills in what all samples say of their host.
void pprof_labels_describe_host(const PprofLabels *labels, HostMetadata *host);

// The task that an encoded sample's labels describe. It lasts until the next call.
TaskInfo pprof_labels_task(PprofLabels *labels, Cursor sample);

// Adds notices that name the labels which are not kept.
void pprof_labels_note_dropped(const PprofLabels *labels, ImportFile *file);
