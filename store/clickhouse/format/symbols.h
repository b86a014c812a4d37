// The table `symbols`: runs of the names and lines that were given for builds afterwards. No stored
// function is changed; queries lay the names over those that they meet.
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

// The id of the function under its supplied name; its own if it needs none, or there is none.
uint64_t overlay_function(Overlay *overlay, uint64_t function);

// What holds an address, or NULL.
const Span *overlay_line(Overlay *overlay, const char *build_id, uint64_t address);
