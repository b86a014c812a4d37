#include "agent/uplink/uplink.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "agent/uplink/server_order.h"
#include "agent/uplink/uplink_session.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "model/capture_request.h"
#include "transport/transport.h"

#define FLUSH_TIMEOUT_NS (3 * NS_PER_SECOND)
#define HEAD_START_NS (2 * NS_PER_SECOND) // a whole fleet's handshakes take a while
#define BACKOFF_LEAST_NS (250 * NS_PER_MS)
#define BACKOFF_MOST_NS (30 * NS_PER_SECOND)

enum {
    IN_FLIGHT_MAX = 8
};

struct Uplink {
    UplinkSession session; // its stop_ns is INT64_MAX until the uplink is told to stop
    int64_t jitter_ns;
    GThread *thread;
    atomic_bool is_urgent;
    ServerOrder order;
    int64_t backoff_ns;
    char *last_failure; // so that an outage is logged once
    char *last_server;  // NULL after a failure
};

static bool is_stopping(const Uplink *uplink)
{
    return uplink->session.stop_ns != INT64_MAX;
}

static int64_t random_deadline_ns(int64_t longest_ns)
{
    return clock_monotonic_ns() + (int64_t)(g_random_double() * (double)longest_ns);
}

static void pause_randomly(const Uplink *uplink, int64_t longest_ns)
{
    int64_t until_ns = random_deadline_ns(longest_ns);
    struct pollfd wake = {uplink->session.wake_fd, POLLIN};

    while (!is_stopping(uplink) && poll(&wake, 1, clock_timeout_ms(until_ns)) != 0) {
        uplink_session_clear_wake(&uplink->session);
    }
}

// Waits for a new batch and then for a random pause. Meanwhile it answers messages about captures.
static bool await_batch(Uplink *uplink, GError **error)
{
    int64_t until_ns = INT64_MAX;

    while (!is_stopping(uplink) && !atomic_exchange(&uplink->is_urgent, false) &&
           clock_monotonic_ns() < until_ns) {
        if (!uplink_session_listen(&uplink->session, until_ns, error)) {
            return false;
        }
        if (uplink_session_clear_wake(&uplink->session) && until_ns == INT64_MAX) {
            until_ns = random_deadline_ns(uplink->jitter_ns);
        }
    }
    return true;
}

static void note_success(Uplink *uplink, const Link *link)
{
    if (g_strcmp0(link_address(link), uplink->last_server) != 0) {
        log_line("sending to %s", link_address(link));
        g_free(uplink->last_server);
        uplink->last_server = g_strdup(link_address(link));
    }
    g_clear_pointer(&uplink->last_failure, g_free);
    uplink->backoff_ns = BACKOFF_LEAST_NS;
    server_order_note_success(&uplink->order);
}

static void note_failure(Uplink *uplink, const GError *error)
{
    if (g_strcmp0(error->message, uplink->last_failure) != 0) {
        log_line("keeping batches in the spool: %s", error->message);
        g_free(uplink->last_failure);
        uplink->last_failure = g_strdup(error->message);
    }
    g_clear_pointer(&uplink->last_server, g_free);
}

// Succeeds when it is time to stop, or to go back to the preferred aggregator.
static bool serve(Uplink *uplink, Link *link, GError **error)
{
    uint64_t numbers[IN_FLIGHT_MAX];

    while (clock_monotonic_ns() < uplink->session.stop_ns) {
        bool was_stopping = is_stopping(uplink);
        size_t count = spool_oldest(uplink->session.reader.spool, numbers, IN_FLIGHT_MAX);
        if (!uplink_session_send(&uplink->session, numbers, count, error)) {
            return false;
        }
        note_success(uplink, link);
        bool is_keeping_up = count > 0 && count < IN_FLIGHT_MAX;
        if (is_keeping_up && !was_stopping && !uplink_session_is_in_capture(&uplink->session) &&
            server_order_return_to_preferred(&uplink->order)) {
            return true;
        }
        if (count == 0 && (was_stopping || !await_batch(uplink, error))) {
            return was_stopping;
        }
    }
    return true;
}

// A connection is closed before the next is made, so a batch is never sent to two at once.
static bool connect_and_serve(Uplink *uplink, GError **error)
{
    g_auto(Failures) failures = {0};
    int64_t head_start_ns = is_stopping(uplink) ? HEAD_START_BRIEF_NS : HEAD_START_NS;
    g_autoptr(Link) link = link_open_any(&uplink->order.key, head_start_ns, &failures, error);

    if (link == NULL) {
        return false;
    }
    server_order_note_connection(&uplink->order, link_index(link));
    if (uplink_session_begin(&uplink->session, link, error) && serve(uplink, link, error)) {
        return true;
    }
    server_order_note_failure(&uplink->order, uplink->session.was_refused);
    return false;
}

static bool is_spool_empty(const Uplink *uplink)
{
    return spool_oldest(uplink->session.reader.spool, &(uint64_t){0}, 1) == 0;
}

static void *run(void *context)
{
    Uplink *uplink = context;

    for (bool is_last_try = false;
         !is_last_try && clock_monotonic_ns() < uplink->session.stop_ns;) {
        g_autoptr(GError) error = NULL;
        is_last_try = is_stopping(uplink);
        if (connect_and_serve(uplink, &error)) {
            is_last_try |= is_stopping(uplink) && is_spool_empty(uplink);
            continue;
        }
        note_failure(uplink, error);
        int64_t most_ns =
            uplink_session_is_in_capture(&uplink->session) ? CAPTURE_LEASE_NS / 4 : BACKOFF_MOST_NS;
        pause_randomly(uplink, MIN(uplink->backoff_ns, most_ns));
        uplink->backoff_ns = MIN(2 * uplink->backoff_ns, BACKOFF_MOST_NS);
    }
    return NULL;
}

Uplink *uplink_start(Spool *spool, const KeyFile *key, const char *host, int64_t jitter_ns,
                     const CaptureHandler *capture_handler)
{
    Uplink *uplink = g_new0(Uplink, 1);

    uplink->session.uplink = uplink;
    uplink->session.reader = (SpoolReader){spool, host, wall_clock_own()};
    server_order_init(&uplink->order, key, host);
    uplink->jitter_ns = jitter_ns;
    uplink->session.capture_handler = capture_handler;
    uplink->session.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    uplink->session.stop_ns = INT64_MAX;
    uplink->backoff_ns = BACKOFF_LEAST_NS;
    uplink->thread = g_thread_new("pfleet-uplink", run, uplink);
    return uplink;
}

void uplink_wake(Uplink *uplink)
{
    eventfd_write(uplink->session.wake_fd, 1);
}

void uplink_hurry(Uplink *uplink)
{
    uplink->is_urgent = true;
    uplink_wake(uplink);
}

void uplink_stop(Uplink *uplink)
{
    uplink->session.stop_ns = clock_monotonic_ns() + FLUSH_TIMEOUT_NS;
    uplink_wake(uplink);
    g_thread_join(uplink->thread);
    fd_close(&uplink->session.wake_fd);
    g_free(uplink->last_failure);
    g_free(uplink->last_server);
    g_free(uplink);
}
