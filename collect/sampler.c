#include "collect/sampler.h"

#include "collect/histograms.h"
#include "collect/perf/tuner.h"
#include "collect/sampled_events.h"

// An event that had the PMU for more of its time than this is not multiplexed. The times of a
// task's descriptors are read one after another, and so need not quite agree.
#define WHOLE_TIME_SHARE 0.98

struct Sampler {
    const CollectorOptions *options;
    EventSet *set;
    GPtrArray *sampled; // these two as in SampledEvents
    GPtrArray *counted;
    Histograms *histograms;
    GPtrArray *writers; // of OpenEvent: the sampled ones, then those of the histograms
    Rings *rings;
    Tuner *tuner;
    GPtrArray *throttled; // of OpenEvent: in this window
    CpuSet cpus;
    uint64_t
        *lost; // for each sampled event and histogram, beyond what the kernel's own count holds

    RecordHandler handle; // during a drain
    void *context;
};

void sampler_close(Sampler *sampler)
{
    g_clear_pointer(&sampler->tuner, tuner_free);
    g_clear_pointer(&sampler->rings, rings_close);
    g_clear_pointer(&sampler->histograms, histograms_close);
    g_clear_pointer(&sampler->set, event_set_free);
    g_ptr_array_unref(sampler->throttled);
    g_ptr_array_unref(sampler->writers);
    g_ptr_array_unref(sampler->sampled);
    g_ptr_array_unref(sampler->counted);
    g_free(sampler->lost);
    g_free(sampler);
}

static bool open_rings(Sampler *sampler, GError **error)
{
    g_ptr_array_extend(sampler->writers, sampler->sampled, NULL, NULL);
    sampler->histograms = histograms_open(sampler->options, sampler->set, sampler->writers, error);
    return sampler->histograms != NULL &&
           (sampler->rings = rings_open(sampler->set, sampler->writers, error)) != NULL;
}

Sampler *sampler_open(const CollectorOptions *options, int epoll_fd, GError **error)
{
    g_autoptr(Sampler) sampler = g_new0(Sampler, 1);

    sampler->options = options;
    sampler->sampled = g_ptr_array_new();
    sampler->counted = g_ptr_array_new();
    sampler->writers = g_ptr_array_new();
    sampler->throttled = g_ptr_array_new();
    sampler->cpus = cpus_online();
    if ((sampler->set =
             event_set_new(&options->target, options->counted->len,
                           options->sampled->len + 2 * options->histograms->len, error)) == NULL ||
        !sampled_events_open(
            &(SampledEvents){options, sampler->set, sampler->sampled, sampler->counted}, error) ||
        !open_rings(sampler, error)) {
        return NULL;
    }
    sampler->lost = g_new0(uint64_t, sampler->sampled->len + options->histograms->len);
    sampler->tuner = tuner_new(sampler->sampled);
    rings_notify(sampler->rings, epoll_fd);
    return g_steal_pointer(&sampler);
}

void sampler_enable(Sampler *sampler)
{
    histograms_enable(sampler->histograms);
    event_set_enable(sampler->set);
}

const GPtrArray *sampler_notices(const Sampler *sampler)
{
    return event_set_notices(sampler->set);
}

// The index of the WindowEvent that a writer's records go to.
static size_t series_of(const Sampler *sampler, size_t writer)
{
    size_t first = sampler->sampled->len;

    return writer < first ? writer : first + histograms_owner(sampler->histograms, writer - first);
}

static void note_trouble(Sampler *sampler, size_t index, const Record *record)
{
    OpenEvent *event = sampler->writers->pdata[index];

    histograms_distrust(sampler->histograms, record->time_ns);
    if (record->type != RECORD_GAP) {
        tuner_note_overload(sampler->tuner);
    }
    if (record->type == RECORD_THROTTLE && !g_ptr_array_find(sampler->throttled, event, NULL)) {
        g_ptr_array_add(sampler->throttled, event);
    } else if (record->type == RECORD_LOST && !(event->attr.read_format & READ_FORMAT_LOST)) {
        // Before Linux 6.0 this is all there is: a count of records of any kind.
        sampler->lost[series_of(sampler, index)] += record->lost_count;
    }
}

static void feed_histogram(Sampler *sampler, size_t index, const Record *record)
{
    size_t first = sampler->sampled->len;
    Record sample;

    if (histograms_handle(sampler->histograms, index - first, record, &sample)) {
        sampler->handle(sampler->context, series_of(sampler, index), &sample);
    }
}

static void on_record(void *context, size_t index, const Record *record)
{
    Sampler *sampler = context;
    RecordType type = record->type;

    index = index < sampler->writers->len ? index : 0;
    if (type == RECORD_LOST || type == RECORD_GAP || type == RECORD_THROTTLE) {
        note_trouble(sampler, index, record);
    } else if (type == RECORD_SAMPLE) {
        tuner_count_sample(sampler->tuner, index);
    }
    if (index >= sampler->sampled->len && (type == RECORD_SAMPLE || type == RECORD_SWITCH)) {
        feed_histogram(sampler, index, record);
    } else {
        sampler->handle(sampler->context, index, record);
    }
}

void sampler_drain(Sampler *sampler, int64_t until_ns, RecordHandler handle, void *context)
{
    sampler->handle = handle;
    sampler->context = context;
    rings_drain(sampler->rings, until_ns, on_record, sampler);
    tuner_follow_counters(sampler->tuner, false);
}

void sampler_count_lost(Sampler *sampler, size_t event)
{
    sampler->lost[event]++;
}

static WindowEvent read_event(const Sampler *sampler, OpenEvent *event, SampleWindow *window)
{
    Reading reading = event_set_read(sampler->set, event, NULL);

    return (WindowEvent){
        .name = window_keep(window, event->name),
        .unit = event_unit(&event->event),
        .has_counter = true,
        .status = open_event_status(event, &reading),
        .reading = reading,
    };
}

static void add_notice(SampleWindow *window, const char *text)
{
    g_ptr_array_add(window->notices, (char *)window_keep(window, text));
}

// Scales a series' weights as its counter is scaled: by its PMU's unit, and for the time in which
// it had no slot.
static void scale_weights(SampleWindow *window, uint32_t series, const OpenEvent *event,
                          const Reading *reading)
{
    double factor = event->event.encodings[0].scale ?: 1;

    if ((double)reading->running_ns < (double)reading->enabled_ns * WHOLE_TIME_SHARE) {
        g_autofree char *notice = g_strdup_printf(
            "%s was multiplexed: it took turns on the PMU, so its samples' weights are scaled up "
            "for the rest of the time; `pfleet stat` shows the share that was counted",
            event->name);
        add_notice(window, notice);
        factor *= reading->raw > 0 ? (double)reading->value / (double)reading->raw : 1;
    }
    for (uint32_t i = 0; factor != 1 && i < tuple_table_count(window->rows); i++) {
        WindowRow *row = tuple_table_at(window->rows, i);
        row->weight = row->key.series == series ? count_multiply(row->weight, factor) : row->weight;
    }
}

static void hand_over_notices(Sampler *sampler, SampleWindow *window)
{
    const GPtrArray *notices = sampler_notices(sampler);

    for (guint i = 0; i < notices->len; i++) {
        add_notice(window, notices->pdata[i]);
    }
    for (guint i = 0; i < sampler->throttled->len; i++) {
        g_autofree char *notice =
            g_strdup_printf("the kernel throttled %s, so its totals are too low: lower the rate",
                            ((const OpenEvent *)sampler->throttled->pdata[i])->name);
        add_notice(window, notice);
    }
    g_ptr_array_set_size(sampler->throttled, 0);
}

void sampler_close_window(Sampler *sampler, SampleWindow *window)
{
    for (guint i = 0; i < sampler->sampled->len; i++) {
        OpenEvent *event = sampler->sampled->pdata[i];
        WindowEvent share = read_event(sampler, event, window);
        share.has_samples = true;
        share.has_counter =
            open_event_counts_weights(event) && !open_events_have(sampler->counted, event->name);
        scale_weights(window, i, event, &share.reading);
        g_array_append_val(window->events, share);
    }
    histograms_close_window(sampler->histograms, window);
    for (guint i = 0; i < window->events->len; i++) {
        g_array_index(window->events, WindowEvent, i).reading.lost += sampler->lost[i];
        sampler->lost[i] = 0;
    }
    for (guint i = 0; i < sampler->counted->len; i++) {
        WindowEvent share = read_event(sampler, sampler->counted->pdata[i], window);
        g_array_append_val(window->events, share);
    }
    hand_over_notices(sampler, window);
    tuner_follow_counters(sampler->tuner, true);
}

void sampler_retune(Sampler *sampler)
{
    // A new period would not reach the children of a task; nor do they run in step with the wall.
    if (!target_follows_tasks(&sampler->options->target)) {
        tuner_redraw_clocks(sampler->tuner);
    }
}

bool sampler_is_stale(Sampler *sampler)
{
    if (target_follows_tasks(&sampler->options->target)) {
        return false;
    }
    CpuSet online = cpus_online();
    const GArray *places = event_set_places(sampler->set);
    g_autofree Reading *by_cpu = g_new(Reading, places->len);
    bool is_stale = memcmp(&online, &sampler->cpus, sizeof online) != 0;

    // The events of a CPU that went offline and came back stay dead, and their time stands still.
    event_set_read(sampler->set, rings_tracking(sampler->rings), by_cpu);
    for (guint i = 0; i < places->len; i++) {
        is_stale |= by_cpu[i].enabled_ns == 0 &&
                    !event_set_leaves_alone(sampler->set, g_array_index(places, Place, i).cpu);
    }
    return is_stale || event_set_has_freed_pmu(sampler->set);
}
