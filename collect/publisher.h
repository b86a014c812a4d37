// The thread that names finished windows and hands their batches on, so that draining waits neither
// for names nor for a disk.
#pragma once

#include "collect/batch/sample_window.h"
#include "collect/collector.h"

typedef struct Publisher Publisher;

Publisher *publisher_new(const CollectorOptions *options, BatchSink sink, void *context);
void publisher_free(Publisher *publisher);

// Takes the window.
void publisher_submit(Publisher *publisher, SampleWindow *window);

// Whether so many windows are waiting that no more should be submitted for now.
bool publisher_is_behind(Publisher *publisher);

// Waits until every window has been handed on. Nothing may be submitted after it.
void publisher_flush(Publisher *publisher);

// Fails once the sink has.
bool publisher_check(Publisher *publisher, GError **error);
