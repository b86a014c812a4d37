#include "agent/collector/sampler.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "agent/collector/histograms.h"
#include "agent/perf/period.h"
#include "base/error.h"

// Below this, tasks that run for a few milliseconds go unseen by events that follow tasks.
enum {
    LOW_FREQUENCY_HZ = 99
};

struct Sampler {
    const CollectorOptions *options;
    EventSet *set;
    GPtrArray *sampled; // of OpenEvent
    GPtrArray *counted; // of OpenEvent: the others, with those that could not be opened
    Histograms *histograms;
    GPtrArray *writers; // of OpenEvent: the sampled ones, then those of the histograms
    Rings *rings;
    CpuSet cpus;
    uint64_t
        *lost; // for each sampled event and histogram, beyond what the kernel's own count holds

    RecordHandler handle; // during a drain
    void *context;
};

void sampler_close(Sampler *sampler)
{
    g_clear_pointer(&sampler->rings, rings_close);
    g_clear_pointer(&sampler->histograms, histograms_close);
    g_clear_pointer(&sampler->set, event_set_free);
    g_ptr_array_unref(sampler->writers);
    g_ptr_array_unref(sampler->sampled);
    g_ptr_array_unref(sampler->counted);
    g_free(sampler->lost);
    g_free(sampler);
}

static const OpenEvent *find_event(const GPtrArray *events, const char *name)
{
    for (guint i = 0; i < events->len; i++) {
        if (strcmp(((const OpenEvent *)events->pdata[i])->name, name) == 0) {
            return events->pdata[i];
        }
    }
    return NULL;
}

// An event that is asked for twice would be added up twice.
static const OpenEvent *add_event(Sampler *sampler, const Event *spec, bool is_sampled,
                                  GError **error)
{
    OpenEvent *event =
        event_set_add(sampler->set, spec, is_sampled ? &sampler->options->sampling : NULL, error);

    if (event == NULL) {
        return NULL;
    }
    GPtrArray *list =
        is_sampled && event->descriptors->len > 0 ? sampler->sampled : sampler->counted;
    if (find_event(list, event->name) == NULL) {
        g_ptr_array_add(list, event);
    } else if (is_sampled) {
        open_event_withdraw(event);
    }
    return event;
}

static void explain_rate(Sampler *sampler, const Event *spec, const OpenEvent *event)
{
    const CollectorOptions *options = sampler->options;
    uint64_t frequency = spec->frequency != 0 ? spec->frequency : options->sampling.frequency;
    bool by_frequency = event->attr.freq || event->detuned_frequency != 0;

    if (by_frequency && frequency > perf_sample_rate_max()) {
        event_set_add_notice(
            sampler->set, "sampling at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
            perf_sample_rate_max());
    }
    if (by_frequency && frequency < LOW_FREQUENCY_HZ && target_follows_tasks(&options->target)) {
        event_set_add_notice(sampler->set,
                             "each new task starts a full period, so at %" PRIu64
                             " Hz short-lived ones are missed: use -F 999, or watch a cgroup",
                             frequency);
    }
    if (!by_frequency && !event_is(spec, "off-cpu") && spec->period == 0 &&
        options->sampling.period == 0 &&
        (event->attr.sample_period > 1 || options->has_frequency || spec->frequency != 0)) {
        event_set_add_notice(sampler->set,
                             "%s is sampled with a fixed period of %" PRIu64
                             ", never by frequency; see --count",
                             event->name, (uint64_t)event->attr.sample_period);
    }
}

static bool add_sampled(Sampler *sampler, const Event *spec, GError **error)
{
    const OpenEvent *event = add_event(sampler, spec, true, error);

    if (event == NULL) {
        return false;
    }
    if (event->status == PFLEET__STATUS__COUNTED) {
        explain_rate(sampler, spec, event);
        return true;
    }
    bool falls_back = event->status == PFLEET__STATUS__NOT_SUPPORTED && event_is(spec, "cycles");
    event_set_add_notice(
        sampler->set, "%s is %s%s", event->name,
        event->status == PFLEET__STATUS__NOT_COUNTED ? "not sampled: it happens only in the kernel"
        : spec->precision % PRECISION_BEST != 0 ? "not supported on this machine at that precision"
                                                : "not supported on this machine",
        falls_back ? "; sampling cpu-clock instead" : "");
    if (!falls_back) {
        return true;
    }
    Event clock = *spec;
    g_strlcpy(clock.name, "cpu-clock", sizeof clock.name);
    clock.encodings[0] = (Encoding){PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}};
    clock.encoding_count = 1;
    return add_sampled(sampler, &clock, error);
}

static bool add_events(Sampler *sampler, GError **error)
{
    const CollectorOptions *options = sampler->options;

    for (guint i = 0; i < options->sampled->len; i++) {
        if (!add_sampled(sampler, &g_array_index(options->sampled, Event, i), error)) {
            return false;
        }
    }
    if (sampler->sampled->len == 0 && options->histograms->len == 0) {
        const GPtrArray *notices = event_set_notices(sampler->set);
        return fail(error, ERROR_UNSUPPORTED,
                    "there is nothing to sample: %s\nhint: `pfleet list` shows the events that "
                    "work here; cpu-clock works everywhere",
                    notices->len > 0 ? (char *)notices->pdata[notices->len - 1]
                                     : "the target is gone");
    }
    if (options->sampling.call_graph == CALL_GRAPH_FRAME_POINTER) {
        event_set_add_notice(sampler->set,
                             "with --call-graph fp, code built without frame pointers "
                             "loses its callers, and is not counted as truncated");
    }
    for (guint i = 0; i < options->counted->len; i++) {
        const Event *spec = &g_array_index(options->counted, Event, i);
        if (add_event(sampler, spec, spec->period != 0 || spec->frequency != 0, error) == NULL) {
            return false;
        }
    }
    return true;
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
    sampler->cpus = cpus_online();
    if ((sampler->set =
             event_set_new(&options->target, options->counted->len,
                           options->sampled->len + 2 * options->histograms->len, error)) == NULL ||
        !add_events(sampler, error) || !open_rings(sampler, error)) {
        return NULL;
    }
    sampler->lost = g_new0(uint64_t, sampler->sampled->len + options->histograms->len);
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
    const OpenEvent *event = sampler->writers->pdata[index];

    histograms_distrust(sampler->histograms, record->time_ns);
    if (record->type == RECORD_THROTTLE) {
        event_set_add_notice(sampler->set,
                             "the kernel throttled %s, so its totals are too low: lower the rate",
                             event->name);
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
}

void sampler_count_lost(Sampler *sampler, size_t event)
{
    sampler->lost[event]++;
}

static WindowEvent read_event(const Sampler *sampler, OpenEvent *event, Window *window)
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

void sampler_close_window(Sampler *sampler, Window *window)
{
    const GPtrArray *notices = sampler_notices(sampler);

    for (guint i = 0; i < sampler->sampled->len; i++) {
        OpenEvent *event = sampler->sampled->pdata[i];
        WindowEvent share = read_event(sampler, event, window);
        share.has_samples = true;
        share.has_counter =
            open_event_counts_weights(event) && find_event(sampler->counted, event->name) == NULL;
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
    for (guint i = 0; i < notices->len; i++) {
        g_ptr_array_add(window->notices, (char *)window_keep(window, notices->pdata[i]));
    }
}

void sampler_retune(Sampler *sampler)
{
    g_autoptr(GRand) random = g_rand_new();

    // A new period would not reach the children of a task; nor do they run in step with the wall.
    for (guint i = 0; !target_follows_tasks(&sampler->options->target) && i < sampler->sampled->len;
         i++) {
        OpenEvent *event = sampler->sampled->pdata[i];
        if (event->detuned_frequency == 0) {
            continue;
        }
        event->attr.sample_period = period_detuned_ns(event->detuned_frequency, random);
        for (guint j = 0; j < event->descriptors->len; j++) {
            ioctl(g_array_index(event->descriptors, Descriptor, j).fd, PERF_EVENT_IOC_PERIOD,
                  &event->attr.sample_period);
        }
    }
}

bool sampler_is_stale(Sampler *sampler)
{
    if (target_follows_tasks(&sampler->options->target)) {
        return false;
    }
    CpuSet online = cpus_online();
    guint count = event_set_places(sampler->set)->len;
    g_autofree Reading *by_cpu = g_new(Reading, count);
    bool is_stale = memcmp(&online, &sampler->cpus, sizeof online) != 0;

    // The events of a CPU that went offline and came back stay dead, and their time stands still.
    event_set_read(sampler->set, rings_tracking(sampler->rings), by_cpu);
    for (guint i = 0; i < count; i++) {
        is_stale |= by_cpu[i].enabled_ns == 0;
    }
    return is_stale;
}
