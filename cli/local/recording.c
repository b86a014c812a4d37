#include "cli/local/recording.h"

#include "base/error.h"
#include "base/program.h"
#include "model/batch_check.h"
#include "model/histogram.h"

bool recording_add(Store *store, Pfleet__Batch *batch, RecordingTotals *totals, GError **error)
{
    g_autofree ProtobufCBinaryData *strings = batch_strings(batch);

    for (size_t i = 0; i < batch->n_samples; i++) {
        const Pfleet__SampleSeries *series = batch->samples[i];
        g_autofree char *event =
            g_strndup((const char *)strings[series->event].data, strings[series->event].len);
        bool is_histogram = histogram_name(event) != NULL;
        *(is_histogram ? &totals->lost_values : &totals->lost) += series->lost;
        for (size_t row = 0; row < series->n_count; row++) {
            *(is_histogram ? &totals->values : &totals->samples) += series->count[row];
        }
    }
    return store_add(store, batch, error) && store_commit(store, error);
}

const char *recording_hint(Sum samples, Sum lost)
{
    return lost > 0
               ? "\nhint: to lose fewer, copy no stacks (--call-graph fp or none); if that is not "
                 "enough, also lower -F or raise -c"
           : samples == 0
               ? "\nhint: the target barely ran, or the event never happened; record for longer"
               : "";
}

static bool add_to_scratch(void *store, Pfleet__Batch *batch, GError **error)
{
    return recording_add(store, batch, &(RecordingTotals){0}, error);
}

static bool collect(const CollectorOptions *options, TargetWatch *watch, Store *store,
                    GError **error)
{
    g_autoptr(Collector) collector = collector_new(options, add_to_scratch, store, error);

    return collector != NULL && target_watch_start(watch, 0, error) &&
           collector_run(collector, watch, error);
}

// Runs a command, and returns what was collected until it ended, with its exit status in *status.
// Completes the options. If their target is TARGET_HOST, the whole host is recorded meanwhile.
static Source *recording_of_command(CollectorOptions *options, char *const *command, int *status,
                                    GError **error)
{
    collector_options_complete(options);
    g_autoptr(TargetWatch) watch =
        target_watch_new(&options->target, command, program_stop_signals(), error);
    g_autoptr(Store) store = watch != NULL ? store_open_scratch(error) : NULL;

    if (store == NULL || !collect(options, watch, store, error)) {
        return NULL;
    }
    *status = target_watch_status(watch);
    return source_of_store(g_steal_pointer(&store), command[0], &source_terminal_hooks);
}

Source *recording_or_source(View *view, CollectorOptions *options, char *const *command,
                            int *status, GError **error)
{
    if (command[0] != NULL && !view_names_source(view)) {
        return recording_of_command(options, command, status, error);
    }
    if (options->target.kind == TARGET_HOST) {
        error_set(error, ERROR_USAGE,
                  "-a needs a command, and no source\nhint: end the line with -a -- sleep 10");
        return NULL;
    }
    return selection_finish(&view->selection, command, error) ? source_open(&view->source, error)
                                                              : NULL;
}
