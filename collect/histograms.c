#include "collect/histograms.h"

#include "base/clock.h"
#include "collect/histograms/histogram_values.h"
#include "collect/histograms/syscalls.h"
#include "model/histogram.h"

enum {
    FRAMES_CACHED_MAX = 16384
};

typedef struct {
    const HistogramSpec *spec;
    Taps taps;
    Meter *meter;
    uint64_t sum; // these two are of the present window
    uint64_t lost;
} Histogram;

typedef struct {
    size_t histogram;
    size_t tap;
} Route;

typedef struct {
    struct {
        uint64_t low;
        uint32_t has_syscall;
        uint32_t is_32_bit;
        int32_t syscall;
        uint32_t error;
    } key;
    BinFrame frame;
} CachedFrame;

struct Histograms {
    EventSet *target_set;
    EventSet *host_set; // NULL if the target is the host
    Histogram items[HISTOGRAMS_MAX];
    size_t count;
    Route routes[HISTOGRAMS_MAX * TAPS_MAX]; // by event
    size_t route_count;
    TupleTable *frames; // of CachedFrame: writing one costs more than all else that a value does
};

GArray *histograms_events(const CollectorOptions *options, GError **error)
{
    g_autoptr(GArray) events = events_new();

    for (guint i = 0; i < options->histograms->len; i++) {
        if (!taps_check(options->histograms->pdata[i], events, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&events);
}

void histograms_close(Histograms *histograms)
{
    for (size_t i = 0; i < histograms->count; i++) {
        meter_free(histograms->items[i].meter);
    }
    g_clear_pointer(&histograms->host_set, event_set_free);
    tuple_table_free(histograms->frames);
    g_free(histograms);
}

static bool add_histogram(Histograms *histograms, const HistogramSpec *spec, GPtrArray *writers,
                          GError **error)
{
    Histogram *histogram = &histograms->items[histograms->count];

    if (!taps_open(&histogram->taps, spec, histograms->target_set,
                   histograms->host_set ?: histograms->target_set, error)) {
        return false;
    }
    for (size_t i = 0; i < histogram->taps.count; i++) {
        histograms->routes[histograms->route_count++] = (Route){histograms->count, i};
        g_ptr_array_add(writers, histogram->taps.items[i].event);
    }
    histogram->spec = spec;
    histogram->meter = meter_new(spec, &histogram->taps);
    histograms->count++;
    return true;
}

Histograms *histograms_open(const CollectorOptions *options, EventSet *set, GPtrArray *writers,
                            GError **error)
{
    static const Target host = {TARGET_HOST};
    g_autoptr(Histograms) histograms = g_new0(Histograms, 1);
    const GPtrArray *specs = options->histograms;
    bool is_narrow = target_follows_tasks(&options->target) || options->target.cgroup != NULL;

    histograms->target_set = set;
    histograms->frames = TUPLE_TABLE_NEW(CachedFrame);
    if (is_narrow && specs->len > 0 &&
        (histograms->host_set = event_set_new(&host, 0, (size_t)specs->len * TAPS_MAX, error)) ==
            NULL) {
        return NULL;
    }
    for (guint i = 0; i < specs->len; i++) {
        if (!add_histogram(histograms, specs->pdata[i], writers, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&histograms);
}

void histograms_enable(Histograms *histograms)
{
    if (histograms->host_set != NULL) {
        event_set_enable(histograms->host_set);
    }
}

static const char *frame_of(Histograms *histograms, const Histogram *histogram,
                            const Measure *measure)
{
    CachedFrame wanted = {{bucket_low(measure->value), histogram->spec->kind == HISTOGRAM_SYSCALLS,
                           measure->syscall.is_32_bit, measure->syscall.number, measure->error}};
    bool added = false;

    if (tuple_table_count(histograms->frames) > FRAMES_CACHED_MAX) {
        tuple_table_clear(histograms->frames);
    }
    CachedFrame *cached = tuple_table_put(histograms->frames, &wanted.key, &added);
    if (added) {
        Bin bin = {wanted.key.low};
        if (wanted.key.has_syscall) {
            g_strlcpy(bin.key, syscall_name(measure->syscall).text, sizeof bin.key);
            g_strlcpy(bin.error, syscall_error_name(measure->error).text, sizeof bin.error);
        }
        cached->frame = bin_format(&bin);
    }
    return cached->frame.text;
}

static bool admit(Histograms *histograms, Histogram *histogram, uint64_t value)
{
    if (value < HISTOGRAM_LIMIT && value <= UINT64_MAX - histogram->sum) {
        histogram->sum += value;
        return true;
    }
    if (histogram->lost++ == 0) {
        event_set_add_notice(histograms->target_set,
                             "'%s' has values that are negative or huge, which count as lost",
                             histogram->spec->name);
    }
    return false;
}

bool histograms_handle(Histograms *histograms, size_t event, const Record *record, Record *sample)
{
    Route route = histograms->routes[event];
    Histogram *histogram = &histograms->items[route.histogram];
    Measure measure;

    if (!meter_handle(histogram->meter, route.tap, record, &measure) ||
        !admit(histograms, histogram, measure.value)) {
        return false;
    }
    *sample = (Record){RECORD_SAMPLE, record->time_ns, measure.pid, measure.tid,
                       .sample = {.weight = measure.value,
                                  .cgroup_id = measure.cgroup_id,
                                  .bin = frame_of(histograms, histogram, &measure)}};
    return true;
}

void histograms_distrust(Histograms *histograms, int64_t until_ns)
{
    for (size_t i = 0; i < histograms->count; i++) {
        meter_distrust(histograms->items[i].meter, until_ns);
    }
}

size_t histograms_owner(const Histograms *histograms, size_t event)
{
    return histograms->routes[event].histogram;
}

static const char *unit_of(const Histogram *histogram)
{
    const char *field = histogram->spec->field;
    const Event *event = &histogram->taps.items[TAP_START].event->event;

    return field != NULL ? event_field_unit(event, field) : "ns";
}

void histograms_close_window(Histograms *histograms, SampleWindow *window)
{
    for (size_t i = 0; i < histograms->count; i++) {
        Histogram *histogram = &histograms->items[i];
        g_autofree char *name = g_strconcat(HISTOGRAM_PREFIX, histogram->spec->name, NULL);
        WindowEvent share = {window_keep(window, name), unit_of(histogram), .has_samples = true};
        share.reading.lost = histogram->lost + taps_read_lost(&histogram->taps, histogram->spec) +
                             meter_sweep(histogram->meter, clock_monotonic_ns());
        histogram->sum = histogram->lost = 0;
        g_array_append_val(window->events, share);
    }
}
