#include "agent/uplink/uplink_session.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "model/capture_request.h"

#define ACK_TIMEOUT_NS (30 * NS_PER_SECOND)
#define HELLO_INTERVAL_NS (5 * NS_PER_MINUTE)

bool uplink_session_clear_wake(const UplinkSession *session)
{
    return eventfd_read(session->wake_fd, &(eventfd_t){0}) == 0;
}

static bool send_report(const UplinkSession *session, Pfleet__CaptureReport *report, GError **error)
{
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    report->instance = spool_instance(session->reader.spool);
    envelope.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_REPORT;
    envelope.capture_report = report;
    return link_send(session->link, &envelope, error);
}

static bool answer_capture(UplinkSession *session, const Pfleet__Envelope *message, Arena *arena,
                           GError **error)
{
    const CaptureHandler *handler = session->capture_handler;

    session->leased_until_ns = clock_monotonic_ns() + CAPTURE_LEASE_NS;
    return send_report(session, handler->answer(handler->context, session->uplink, message, arena),
                       error);
}

bool uplink_session_is_in_capture(const UplinkSession *session)
{
    return clock_monotonic_ns() < session->leased_until_ns;
}

// After a failover the new aggregator has the operator's request too, but does not know yet that
// this host takes part.
static bool rejoin_captures(const UplinkSession *session, GError **error)
{
    if (!uplink_session_is_in_capture(session)) {
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) reports =
        session->capture_handler->report_recent(session->capture_handler->context, arena);
    for (guint i = 0; i < reports->len; i++) {
        if (!send_report(session, reports->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

// Waits for an ack or a refusal, which comes back in `arena`. It also returns, without one, when it
// is woken, at the deadline, and after dealing with a message that came unasked.
static bool receive(UplinkSession *session, int64_t deadline_ns, Arena *arena,
                    Pfleet__Envelope **answer, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    Pfleet__Envelope *message = NULL;

    *answer = NULL;
    if (!link_receive(session->link, session->wake_fd, deadline_ns, scratch, &message, error)) {
        return false;
    }
    switch (message != NULL ? message->body_case : PFLEET__ENVELOPE__BODY__NOT_SET) {
    case PFLEET__ENVELOPE__BODY_ACK:
    case PFLEET__ENVELOPE__BODY_REFUSAL:
        *answer = message_copy(arena, &message->base, error);
        return *answer != NULL;
    case PFLEET__ENVELOPE__BODY_CAPTURE:
    case PFLEET__ENVELOPE__BODY_CAPTURE_LEASE:
        return session->capture_handler == NULL || answer_capture(session, message, scratch, error);
    default:
        return true;
    }
}

static Pfleet__Envelope *await_answer(UplinkSession *session, Arena *arena, GError **error)
{
    int64_t deadline_ns = clock_monotonic_ns() + ACK_TIMEOUT_NS;
    Pfleet__Envelope *answer = NULL;

    while (receive(session, MIN(deadline_ns, session->stop_ns), arena, &answer, error) &&
           answer == NULL) {
        uplink_session_clear_wake(session);
        if (clock_monotonic_ns() >= MIN(deadline_ns, session->stop_ns)) {
            error_set(error, ERROR_FAILED, "the aggregator at %s does not answer",
                      link_address(session->link));
            break;
        }
    }
    if (answer != NULL && answer->body_case == PFLEET__ENVELOPE__BODY_ACK) {
        spool_reader_learn_time(&session->reader, answer->ack->server_time_ns, session->sent_ns);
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

static Pfleet__Hello *make_hello(const UplinkSession *session, Arena *arena)
{
    Pfleet__Hello *hello = MESSAGE_NEW(arena, hello);

    hello->host =
        (ProtobufCBinaryData){strlen(session->reader.host), (uint8_t *)session->reader.host};
    hello->boot_id = session->reader.server_clock.boot_id;
    hello->time_ns = clock_wall_ns();
    if (session->capture_handler == NULL) {
        return hello;
    }
    hello->instance = spool_instance(session->reader.spool);
    for (char *const *text = session->capture_handler->labels; *text != NULL; text++) {
        Pfleet__Label *label = MESSAGE_NEW(arena, label);
        label->key = arena_copy(arena, *text, strcspn(*text, "="));
        label->value = strchr(*text, '=') + 1;
        MESSAGE_APPEND(arena, hello, labels, label);
    }
    return hello;
}

static bool greet(UplinkSession *session, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope *envelope = MESSAGE_NEW(arena, envelope);

    envelope->body_case = PFLEET__ENVELOPE__BODY_HELLO;
    envelope->hello = make_hello(session, arena);
    session->sent_ns = session->greeted_ns = clock_uptime_ns();
    session->greeted_offset_ns = spool_reader_clock_offset_ns(&session->reader);
    return link_send(session->link, envelope, error) &&
           (envelope = await_answer(session, arena, error)) != NULL && check_ack(envelope, error);
}

// The aggregator works out the true time from its hosts' clocks. If this clock has been set, the
// new time may be the right one, so the aggregator must hear of it before any batch is corrected.
static bool is_hello_due(const UplinkSession *session)
{
    int64_t change_ns = spool_reader_clock_offset_ns(&session->reader) - session->greeted_offset_ns;

    return !wall_clock_offset_is_tolerated(change_ns) ||
           clock_uptime_ns() - session->greeted_ns >= HELLO_INTERVAL_NS;
}

static void set_aside(UplinkSession *session, uint64_t number, const GError *cause)
{
    if (spool_set_aside(session->reader.spool, number)) {
        log_line("setting a batch aside: %s", cause->message);
    }
}

static bool await_batch_answer(UplinkSession *session, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) refusal = NULL;
    const Pfleet__Envelope *answer = await_answer(session, arena, error);

    if (answer == NULL) {
        return false;
    }
    if (check_ack(answer, &refusal)) {
        spool_remove(session->reader.spool, answer->request_id);
    } else if (spool_reader_is_refused_for_good(&session->reader, answer->request_id, refusal)) {
        set_aside(session, answer->request_id, refusal);
    } else {
        spool_await_ack(session->reader.spool, answer->request_id, false);
        session->was_refused = true;
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return true;
}

// A batch's number in the spool is its request id.
static bool send_batch(UplinkSession *session, uint64_t number, GError **error)
{
    g_autoptr(GBytes) frame = spool_reader_frame(&session->reader, number, error);
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    if (frame == NULL) {
        return false;
    }
    spool_await_ack(session->reader.spool, number, true);
    envelope.request_id = number;
    envelope.body_case = PFLEET__ENVELOPE__BODY_BATCH;
    envelope.batch.data = (uint8_t *)g_bytes_get_data(frame, &envelope.batch.len);
    return link_send(session->link, &envelope, error);
}

static bool send_batches(UplinkSession *session, const uint64_t *numbers, size_t count,
                         GError **error)
{
    size_t unanswered = 0;

    session->sent_ns = clock_uptime_ns();
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) failure = NULL;
        if (send_batch(session, numbers[i], &failure)) {
            unanswered++;
        } else if (error_is(failure, ERROR_INVALID)) {
            set_aside(session, numbers[i], failure);
        } else {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    while (unanswered > 0 && await_batch_answer(session, error)) {
        unanswered--;
    }
    return unanswered == 0;
}

bool uplink_session_begin(UplinkSession *session, Link *link, GError **error)
{
    session->link = link;
    session->was_refused = false;
    return greet(session, error) && rejoin_captures(session, error);
}

bool uplink_session_send(UplinkSession *session, const uint64_t *numbers, size_t count,
                         GError **error)
{
    return (!is_hello_due(session) || greet(session, error)) &&
           send_batches(session, numbers, count, error);
}

bool uplink_session_listen(UplinkSession *session, int64_t deadline_ns, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope *unexpected = NULL;

    return receive(session, deadline_ns, arena, &unexpected, error);
}
