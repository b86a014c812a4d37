#include "collect/collector.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/service.h"
#include "collect/process/joining_threads.h"
#include "collect/process/threads.h"
#include "collect/publisher.h"
#include "collect/sample_processor.h"
#include "collect/sampler.h"
#include "collect/target/namespaces.h"

// The longest that records wait. A file must be opened while its container still exists.
#define DRAIN_INTERVAL_NS (500 * NS_PER_MS)

enum {
    OPENING_TRIES_MAX = 3,
    RESTART_PAUSE_FACTOR = 20, // so restarts for joiners take at most a twentieth of the time
};

struct Collector {
    const CollectorOptions *options;
    int epoll_fd;
    Sampler *sampler;
    Joiners *joiners; // NULL unless the target has `members`
    Tracker *tracker;
    Publisher *publisher;
    SampleWindow *window;
    uint32_t window_count;
    const char *caveat; // a notice for every batch, or NULL
    GPtrArray *notices; // as they were at the start

    // Monotonic.
    int64_t window_began_ns;
    int64_t window_ends_ns;
    int64_t retune_ns;
    int64_t may_restart_ns;
};

// Windows end on multiples of the interval by the wall clock, but are timed by the monotonic one.
static void begin_window(Collector *collector, int64_t now_ns, bool is_on_time)
{
    int64_t interval_ns = collector->options->interval_ns;
    int64_t wall_ns = clock_wall_ns() - (clock_monotonic_ns() - now_ns);
    int64_t nearest_ns = (wall_ns + interval_ns / 2) / interval_ns * interval_ns;
    int64_t start_ns =
        is_on_time && ABS(wall_ns - nearest_ns) < interval_ns / 10 ? nearest_ns : wall_ns;
    int64_t end_ns = (start_ns / interval_ns + 1) * interval_ns;

    collector->window = window_new(++collector->window_count, start_ns);
    collector->window_began_ns = now_ns;
    collector->window_ends_ns = now_ns + (end_ns - wall_ns);
}

static bool open_sampler(Collector *collector, GError **error)
{
    const char *members = collector->options->target.members;

    g_clear_pointer(&collector->sampler, sampler_close);
    g_clear_pointer(&collector->joiners, joiners_free);
    collector->joiners = members != NULL ? joiners_new(members) : NULL;
    collector->sampler = sampler_open(collector->options, collector->epoll_fd, error);
    collector->retune_ns = clock_monotonic_ns() + NS_PER_HOUR;
    return collector->sampler != NULL;
}

// A thread that is born while the events are being opened may get none, so they are opened again.
static bool open_on_all_threads(Collector *collector, GError **error)
{
    const Target *target = &collector->options->target;

    for (int tries = 0; tries < OPENING_TRIES_MAX; tries++) {
        g_autoptr(GHashTable) before = threads_list(target);
        if (!open_sampler(collector, error)) {
            return false;
        }
        if (!threads_were_born(target, before)) {
            return true;
        }
    }
    collector->caveat = "threads kept starting while the events were being opened, so a few may "
                        "be missing; to see all, watch the process's cgroup, or use -a";
    return true;
}

// Sampling starts after /proc has been read, or a process could be sampled and exit unread.
static bool start(Collector *collector, GError **error)
{
    bool has_pids = collector->options->target.pids != NULL;

    if (!(has_pids ? open_on_all_threads(collector, error) : open_sampler(collector, error))) {
        return false;
    }
    tracker_scan_processes(collector->tracker);
    sampler_enable(collector->sampler);
    begin_window(collector, clock_monotonic_ns(), false);
    tracker_scan_waits(collector->tracker, collector->window);
    return true;
}

// A window is open and the processes are mostly known, so here sampling does not wait.
static bool restart(Collector *collector, GError **error)
{
    if (!open_sampler(collector, error)) {
        return false;
    }
    sampler_enable(collector->sampler);

    // Nothing was sampled meanwhile, so that time is not part of the window.
    int64_t now_ns = clock_monotonic_ns();
    collector->may_restart_ns =
        now_ns + RESTART_PAUSE_FACTOR * (now_ns - collector->window_began_ns);
    collector->window_began_ns = now_ns;
    tracker_scan_waits(collector->tracker, collector->window);
    tracker_scan_processes(collector->tracker);
    return true;
}

static void gather_notices(Collector *collector)
{
    const GPtrArray *notices = sampler_notices(collector->sampler);

    for (guint i = 0; i < notices->len; i++) {
        g_ptr_array_add(collector->notices, g_strdup(notices->pdata[i]));
    }
    if (collector->caveat != NULL) {
        g_ptr_array_add(collector->notices, g_strdup(collector->caveat));
    }
}

Collector *collector_new(const CollectorOptions *options, BatchSink sink, void *context,
                         GError **error)
{
    g_autoptr(Collector) collector = g_new0(Collector, 1);

    collector->options = options;
    collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    collector->tracker = tracker_new(options);
    collector->publisher = publisher_new(options, sink, context);
    collector->caveat = namespaces_confine(&options->target) ? NAMESPACES_CONFINED_NOTICE : NULL;
    collector->notices = g_ptr_array_new_with_free_func(g_free);
    if (!namespaces_check(&options->target, error) || !start(collector, error)) {
        return NULL;
    }
    gather_notices(collector);
    return g_steal_pointer(&collector);
}

void collector_free(Collector *collector)
{
    g_clear_pointer(&collector->sampler, sampler_close);
    g_clear_pointer(&collector->window, window_free);
    g_clear_pointer(&collector->joiners, joiners_free);
    g_ptr_array_unref(collector->notices);
    publisher_free(collector->publisher);
    tracker_free(collector->tracker);
    fd_close(&collector->epoll_fd);
    g_free(collector);
}

const GPtrArray *collector_notices(const Collector *collector)
{
    return collector->notices;
}

static void on_record(void *context, size_t event, const Record *record)
{
    Collector *collector = context;

    if (collector->joiners != NULL) {
        joiners_handle(collector->joiners, record);
    }
    if (record->type == RECORD_SAMPLE && window_is_overfull(collector->window)) {
        sampler_count_lost(collector->sampler, event);
    } else {
        tracker_handle(collector->tracker, collector->window, (uint32_t)event, record);
    }
}

// Returns the monotonic time up to which the rings have been read.
static int64_t drain(Collector *collector)
{
    struct epoll_event ready[64];

    if (collector->joiners != NULL) {
        joiners_look(collector->joiners, clock_monotonic_ns());
    }
    int64_t now_ns = clock_monotonic_ns();

    while (epoll_wait(collector->epoll_fd, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready)) {
    }
    sampler_drain(collector->sampler, now_ns, on_record, collector);
    return now_ns;
}

static bool has_joiners(const Collector *collector)
{
    return collector->joiners != NULL && joiners_found(collector->joiners);
}

static SampleWindow *end_window(Collector *collector, int64_t now_ns)
{
    SampleWindow *window = g_steal_pointer(&collector->window);

    window->duration_ns = (uint64_t)(now_ns - collector->window_began_ns);
    sampler_close_window(collector->sampler, window);
    tracker_end_window(collector->tracker, window, now_ns);
    if (collector->caveat != NULL) {
        g_ptr_array_add(window->notices, (char *)collector->caveat);
    }
    if (has_joiners(collector)) {
        g_ptr_array_add(window->notices,
                        "a process joined the cgroup, and its first moments are missing: "
                        "on cgroup v1 a unit's threads have to be followed one by one");
    }
    return window;
}

static bool turn_window(Collector *collector, int64_t now_ns, GError **error)
{
    SampleWindow *ended = end_window(collector, now_ns);

    begin_window(collector, now_ns, now_ns >= collector->window_ends_ns);
    tracker_carry(collector->tracker, ended, collector->window);
    publisher_submit(collector->publisher, ended);
    if (sampler_is_stale(collector->sampler) || has_joiners(collector)) {
        return restart(collector, error);
    }
    if (now_ns >= collector->retune_ns) {
        sampler_retune(collector->sampler);
        collector->retune_ns = now_ns + NS_PER_HOUR;
    }
    return true;
}

static bool step(Collector *collector, GError **error)
{
    int64_t now_ns = drain(collector);
    bool is_due = now_ns >= collector->window_ends_ns || window_is_full(collector->window) ||
                  (has_joiners(collector) && now_ns >= collector->may_restart_ns);
    bool must_wait = is_due && publisher_is_behind(collector->publisher);

    tracker_tidy(collector->tracker, collector->window, is_due && !must_wait);
    if (must_wait && now_ns >= collector->window_ends_ns) {
        collector->window_ends_ns +=
            collector->options->interval_ns; // a longer batch loses nothing
    }
    return publisher_check(collector->publisher, error) &&
           (!is_due || must_wait || turn_window(collector, now_ns, error));
}

bool collector_run(Collector *collector, TargetWatch *watch, GError **error)
{
    while (watch_wait(watch, collector->epoll_fd,
                      MIN(clock_monotonic_ns() + DRAIN_INTERVAL_NS, collector->window_ends_ns))) {
        service_feed_watchdog();
        if (!step(collector, error)) {
            return false;
        }
    }
    publisher_submit(collector->publisher, end_window(collector, drain(collector)));
    g_clear_pointer(&collector->sampler, sampler_close);
    publisher_flush(collector->publisher);
    return publisher_check(collector->publisher, error);
}
