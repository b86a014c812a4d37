#include "agent/uplink/uplink.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "agent/uplink/outgoing.h"
#include "agent/uplink/route.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "model/capture_request.h"
#include "transport/transport.h"

#define ACK_TIMEOUT_NS (30 * NS_PER_SECOND)
#define FLUSH_TIMEOUT_NS (3 * NS_PER_SECOND)
#define HEAD_START_NS (2 * NS_PER_SECOND) // a whole fleet's handshakes take a while
#define HELLO_INTERVAL_NS (5 * NS_PER_MINUTE)
#define BACKOFF_LEAST_NS (250 * NS_PER_MS)
#define BACKOFF_MOST_NS (30 * NS_PER_SECOND)

enum {
    IN_FLIGHT_MAX = 8
};

struct Uplink {
    Outgoing outgoing;
    int64_t jitter_ns;
    const CaptureDesk *desk;
    GThread *thread;
    int wake_fd;
    _Atomic int64_t stop_ns; // monotonic; INT64_MAX until it is told to stop
    atomic_bool is_urgent;

    Route route;
    bool was_refused;        // on the present connection
    int64_t leased_until_ns; // till when a capture may depend on it
    int64_t backoff_ns;
    char *last_failure; // so that an outage is logged once
    char *last_server;  // NULL since a failure
    int64_t sent_ns;    // the uptime before which no unanswered request was sent

    // Of the last hello.
    int64_t greeted_ns;        // the uptime
    int64_t greeted_offset_ns; // how far this clock was then known to be from the aggregator's
};

static bool is_stopping(const Uplink *uplink)
{
    return uplink->stop_ns != INT64_MAX;
}

// Returns whether it had been woken.
static bool clear_wake(const Uplink *uplink)
{
    return eventfd_read(uplink->wake_fd, &(eventfd_t){0}) == 0;
}

static int64_t random_deadline_ns(int64_t longest_ns)
{
    return clock_monotonic_ns() + (int64_t)(g_random_double() * (double)longest_ns);
}

static void pause_randomly(const Uplink *uplink, int64_t longest_ns)
{
    int64_t until_ns = random_deadline_ns(longest_ns);
    struct pollfd wake = {uplink->wake_fd, POLLIN};

    while (!is_stopping(uplink) && poll(&wake, 1, clock_timeout_ms(until_ns)) != 0) {
        clear_wake(uplink);
    }
}

static bool send_report(const Uplink *uplink, Link *link, Pfleet__CaptureReport *report,
                        GError **error)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    report->instance = spool_instance(uplink->outgoing.spool);
    envelope.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_REPORT;
    envelope.capture_report = report;
    return link_send(link, &envelope, error);
}

static bool answer_capture(Uplink *uplink, Link *link, const Pfleet__Envelope *message,
                           Arena *arena, GError **error)
{
    const CaptureDesk *desk = uplink->desk;

    uplink->leased_until_ns = clock_monotonic_ns() + CAPTURE_LEASE_NS;
    return send_report(uplink, link, desk->answer(desk->context, uplink, message, arena), error);
}

static bool is_in_capture(const Uplink *uplink)
{
    return clock_monotonic_ns() < uplink->leased_until_ns;
}

// The operator has asked this aggregator too, which does not know yet that this host takes part.
static bool rejoin_captures(const Uplink *uplink, Link *link, GError **error)
{
    if (!is_in_capture(uplink)) {
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) reports = uplink->desk->report_recent(uplink->desk->context, arena);
    for (guint i = 0; i < reports->len; i++) {
        if (!send_report(uplink, link, reports->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

// Waits for an ack or a refusal, which comes back in `arena`. It also returns, without one, when it
// is woken, at the deadline, and after dealing with a message that came unasked.
static bool receive(Uplink *uplink, Link *link, int64_t deadline_ns, Arena *arena,
                    Pfleet__Envelope **answer, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    Pfleet__Envelope *message = NULL;

    *answer = NULL;
    if (!link_receive(link, uplink->wake_fd, deadline_ns, scratch, &message, error)) {
        return false;
    }
    switch (message != NULL ? message->body_case : PFLEET__ENVELOPE__BODY__NOT_SET) {
    case PFLEET__ENVELOPE__BODY_ACK:
    case PFLEET__ENVELOPE__BODY_REFUSAL:
        *answer = message_copy(arena, &message->base, error);
        return *answer != NULL;
    case PFLEET__ENVELOPE__BODY_CAPTURE:
    case PFLEET__ENVELOPE__BODY_CAPTURE_LEASE:
        return uplink->desk == NULL || answer_capture(uplink, link, message, scratch, error);
    default:
        return true;
    }
}

static Pfleet__Envelope *await_answer(Uplink *uplink, Link *link, Arena *arena, GError **error)
{
    int64_t deadline_ns = clock_monotonic_ns() + ACK_TIMEOUT_NS;
    Pfleet__Envelope *answer = NULL;

    while (receive(uplink, link, MIN(deadline_ns, uplink->stop_ns), arena, &answer, error) &&
           answer == NULL) {
        clear_wake(uplink);
        if (clock_monotonic_ns() >= MIN(deadline_ns, uplink->stop_ns)) {
            error_set(error, ERROR_FAILED, "the aggregator at %s does not answer",
                      link_address(link));
            break;
        }
    }
    if (answer != NULL && answer->body_case == PFLEET__ENVELOPE__BODY_ACK) {
        outgoing_learn_time(&uplink->outgoing, answer->ack->server_time_ns, uplink->sent_ns);
    }
    return answer;
}

static bool check_ack(const Pfleet__Envelope *answer, GError **error)
{
    if (answer->body_case == PFLEET__ENVELOPE__BODY_REFUSAL) {
        refusal_to_error(answer->refusal, error);
        g_prefix_error(error, "the aggregator refuses: ");
        return false;
    }
    return true;
}

static Pfleet__Hello *make_hello(const Uplink *uplink, Arena *arena)
{
    Pfleet__Hello *hello = MESSAGE_NEW(arena, hello);

    hello->host =
        (ProtobufCBinaryData){strlen(uplink->outgoing.host), (uint8_t *)uplink->outgoing.host};
    hello->boot_id = uplink->outgoing.server_clock.boot_id;
    hello->time_ns = clock_wall_ns();
    if (uplink->desk == NULL) {
        return hello;
    }
    hello->instance = spool_instance(uplink->outgoing.spool);
    for (char *const *text = uplink->desk->labels; *text != NULL; text++) {
        Pfleet__Label *label = MESSAGE_NEW(arena, label);
        label->key = arena_copy(arena, *text, strcspn(*text, "="));
        label->value = strchr(*text, '=') + 1;
        MESSAGE_APPEND(arena, hello, labels, label);
    }
    return hello;
}

static bool greet(Uplink *uplink, Link *link, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope *envelope = MESSAGE_NEW(arena, envelope);

    envelope->body_case = PFLEET__ENVELOPE__BODY_HELLO;
    envelope->hello = make_hello(uplink, arena);
    uplink->sent_ns = uplink->greeted_ns = clock_uptime_ns();
    uplink->greeted_offset_ns = outgoing_clock_offset_ns(&uplink->outgoing);
    return link_send(link, envelope, error) &&
           (envelope = await_answer(uplink, link, arena, error)) != NULL &&
           check_ack(envelope, error);
}

// The aggregator works out the time from its hosts' clocks. It has to hear of one that has been set
// before that one's batches are corrected, since the new time may be the right one.
static bool is_hello_due(const Uplink *uplink)
{
    int64_t change_ns = outgoing_clock_offset_ns(&uplink->outgoing) - uplink->greeted_offset_ns;

    return !skew_is_tolerated(change_ns) ||
           clock_uptime_ns() - uplink->greeted_ns >= HELLO_INTERVAL_NS;
}

static void set_aside(Uplink *uplink, uint64_t number, const GError *cause)
{
    if (spool_set_aside(uplink->outgoing.spool, number)) {
        log_line("setting a batch aside: %s", cause->message);
    }
}

static bool settle_batch(Uplink *uplink, Link *link, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) refusal = NULL;
    const Pfleet__Envelope *answer = await_answer(uplink, link, arena, error);

    if (answer == NULL) {
        return false;
    }
    if (check_ack(answer, &refusal)) {
        spool_remove(uplink->outgoing.spool, answer->request_id);
    } else if (outgoing_is_hopeless(&uplink->outgoing, answer->request_id, refusal)) {
        set_aside(uplink, answer->request_id, refusal);
    } else {
        spool_await_ack(uplink->outgoing.spool, answer->request_id, false);
        uplink->was_refused = true;
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return true;
}

// A batch's number in the spool is its request id.
static bool send_batch(Uplink *uplink, Link *link, uint64_t number, GError **error)
{
    g_autoptr(GBytes) frame = outgoing_frame(&uplink->outgoing, number, error);
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    if (frame == NULL) {
        return false;
    }
    spool_await_ack(uplink->outgoing.spool, number, true);
    envelope.request_id = number;
    envelope.body_case = PFLEET__ENVELOPE__BODY_BATCH;
    envelope.batch.data = (uint8_t *)g_bytes_get_data(frame, &envelope.batch.len);
    return link_send(link, &envelope, error);
}

static bool send_batches(Uplink *uplink, Link *link, const uint64_t *numbers, size_t count,
                         GError **error)
{
    size_t unanswered = 0;

    uplink->sent_ns = clock_uptime_ns();
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) failure = NULL;
        if (send_batch(uplink, link, numbers[i], &failure)) {
            unanswered++;
        } else if (error_is(failure, ERROR_INVALID)) {
            set_aside(uplink, numbers[i], failure);
        } else {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    while (unanswered > 0 && settle_batch(uplink, link, error)) {
        unanswered--;
    }
    return unanswered == 0;
}

// Waits to be woken, and then for the random pause, listening all the while.
static bool await_batch(Uplink *uplink, Link *link, GError **error)
{
    int64_t until_ns = INT64_MAX;

    while (!is_stopping(uplink) && !atomic_exchange(&uplink->is_urgent, false) &&
           clock_monotonic_ns() < until_ns) {
        g_autoptr(Arena) arena = arena_new();
        Pfleet__Envelope *stray = NULL;
        if (!receive(uplink, link, until_ns, arena, &stray, error)) {
            return false;
        }
        if (clear_wake(uplink) && until_ns == INT64_MAX) {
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
    route_succeed(&uplink->route);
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

    while (clock_monotonic_ns() < uplink->stop_ns) {
        bool was_stopping = is_stopping(uplink);
        size_t count = spool_oldest(uplink->outgoing.spool, numbers, IN_FLIGHT_MAX);
        if ((is_hello_due(uplink) && !greet(uplink, link, error)) ||
            !send_batches(uplink, link, numbers, count, error)) {
            return false;
        }
        note_success(uplink, link);
        bool is_keeping_up = count > 0 && count < IN_FLIGHT_MAX;
        if (is_keeping_up && !was_stopping && !is_in_capture(uplink) &&
            route_turn_home(&uplink->route)) {
            return true;
        }
        if (count == 0 && (was_stopping || !await_batch(uplink, link, error))) {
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
    g_autoptr(Link) link = link_open_any(&uplink->route.key, head_start_ns, &failures, error);

    if (link == NULL) {
        return false;
    }
    route_settle(&uplink->route, link_index(link));
    uplink->was_refused = false;
    if (greet(uplink, link, error) && rejoin_captures(uplink, link, error) &&
        serve(uplink, link, error)) {
        return true;
    }
    route_fail(&uplink->route, uplink->was_refused);
    return false;
}

static bool is_spool_empty(const Uplink *uplink)
{
    return spool_oldest(uplink->outgoing.spool, &(uint64_t){0}, 1) == 0;
}

static void *run(void *context)
{
    Uplink *uplink = context;

    for (bool is_last_try = false; !is_last_try && clock_monotonic_ns() < uplink->stop_ns;) {
        g_autoptr(GError) error = NULL;
        is_last_try = is_stopping(uplink);
        if (connect_and_serve(uplink, &error)) {
            is_last_try |= is_stopping(uplink) && is_spool_empty(uplink);
            continue;
        }
        note_failure(uplink, error);
        int64_t most_ns = is_in_capture(uplink) ? CAPTURE_LEASE_NS / 4 : BACKOFF_MOST_NS;
        pause_randomly(uplink, MIN(uplink->backoff_ns, most_ns));
        uplink->backoff_ns = MIN(2 * uplink->backoff_ns, BACKOFF_MOST_NS);
    }
    return NULL;
}

Uplink *uplink_start(Spool *spool, const KeyFile *key, const char *host, int64_t jitter_ns,
                     const CaptureDesk *desk)
{
    Uplink *uplink = g_new0(Uplink, 1);

    uplink->outgoing = (Outgoing){spool, host, skew_own_clock()};
    route_init(&uplink->route, key, host);
    uplink->jitter_ns = jitter_ns;
    uplink->desk = desk;
    uplink->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    uplink->stop_ns = INT64_MAX;
    uplink->backoff_ns = BACKOFF_LEAST_NS;
    uplink->thread = g_thread_new("pfleet-uplink", run, uplink);
    return uplink;
}

void uplink_wake(Uplink *uplink)
{
    eventfd_write(uplink->wake_fd, 1);
}

void uplink_hurry(Uplink *uplink)
{
    uplink->is_urgent = true;
    uplink_wake(uplink);
}

void uplink_stop(Uplink *uplink)
{
    uplink->stop_ns = clock_monotonic_ns() + FLUSH_TIMEOUT_NS;
    uplink_wake(uplink);
    g_thread_join(uplink->thread);
    fd_close(&uplink->wake_fd);
    g_free(uplink->last_failure);
    g_free(uplink->last_server);
    g_free(uplink);
}
