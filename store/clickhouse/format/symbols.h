// The table `symbols`, which has the runs of names and lines that were uploaded for builds. No
// stored function is ever changed. A query looks up the names of the functions that it meets.
#pragma once

#include "model/spans.h"
#include "store/clickhouse/format/dictionary.h"
#include "store/clickhouse/format/metadata.h"

// Remembers the runs that it has read. The metadata must include METADATA_SYMBOLS, and outlast it.
typedef struct Overlay Overlay;

Overlay *overlay_new(Cluster *cluster, ClusterDictionary *dictionary, const Metadata *metadata);
void overlay_free(Overlay *overlay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlay, overlay_free)

bool overlay_is_empty(const Overlay *overlay);

// Whether two functions of some build have been given one name.
bool overlay_has_twins(const Overlay *overlay);

// The id of the function under its uploaded name, or its own id if it gets none.
uint64_t overlay_function(Overlay *overlay, uint64_t function);

// The uploaded line that holds an address, or NULL.
const Span *overlay_line(Overlay *overlay, const char *build_id, uint64_t address);
