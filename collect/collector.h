// Turns the samples of a source into counted stacks, one batch per interval. Not thread-safe.
//
// Names come from a helper process, so a program that collects starts its main() with
// helper_serve_if_asked().
#pragma once

#include "collect/options.h"
#include "collect/target/target_watch.h"
#include "model/batch_split.h"
#include "sandbox/serve.h"

typedef struct Collector Collector;

// Starts collecting at once or, if the target is a command, when that is executed. The sink gets
// each finished batch on a thread of the collector's. The options must outlive the collector.
Collector *collector_new(const CollectorOptions *options, BatchSink sink, void *context,
                         GError **error);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

// Messages for the user about what could not be collected as asked. Batches carry these too.
const GPtrArray *collector_notices(const Collector *collector);

// Collects until target_watch_wait() says to stop. Then hands on the last, partial batch, and
// returns when the sink has had every batch. Fails if the sink does.
bool collector_run(Collector *collector, TargetWatch *watch, GError **error);
