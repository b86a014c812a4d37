// Works out a snapshot's coverage from the windows that its engine lists: which hosts reported,
// which events they had, and which notices they sent.
#pragma once

#include "store/read/engine_reader.h"

Coverage coverage_new(void);
void coverage_clear(Coverage *coverage);

// Fills in the snapshot's coverage, but for the caveats. Its windows must have been selected.
void coverage_read(Snapshot *snapshot);

// An engine's `list_windows` calls this for each window, or for each sum of windows that have the
// same host info and instance. `host` may be any number that the engine gives to just that name.
void coverage_add_window(CoverageBuilder *builder, uint64_t host, uint64_t host_info,
                         const WindowTimes *times);

// These tell what the window that was added last contains. Ids are resolved only at the end.
void coverage_add_samples(CoverageBuilder *builder, uint64_t event, uint64_t samples,
                          uint64_t lost);
void coverage_add_counter(CoverageBuilder *builder, uint64_t event);
void coverage_add_notice(CoverageBuilder *builder, uint64_t notice);

// An engine's `list_hosts` calls this with a host's latest batch, whenever that was. Only the last
// start, the last end and the interval are needed.
void coverage_add_host(CoverageBuilder *builder, uint64_t host, uint64_t host_info,
                       const WindowTimes *latest, bool is_retired);
