#include "client/exchange.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

// A little past the aggregator's own deadline, so that its explanation arrives first.
#define ANSWER_TIMEOUT_NS (65 * NS_PER_SECOND)

#define CANCEL_TIMEOUT_NS (500 * NS_PER_MS)

// If there is another aggregator to turn to, one that is silent during a query is pinged with a
// request for the time. That tells a slow query from an aggregator that hangs.
#define PING_AFTER_NS NS_PER_SECOND
#define PING_TIMEOUT_NS (3 * NS_PER_SECOND)
#define PING_ID UINT64_MAX

bool remote_fail_over(Remote *remote, GError *failure, GError **error)
{
    if (!error_is(failure, ERROR_FAILED)) {
        g_propagate_error(error, failure);
        return false;
    }
    failures_note(&remote->failures, link_index(remote->link), failure);
    Link *link = link_open_any(&remote->key, HEAD_START_BRIEF_NS, &remote->failures, error);
    if (link == NULL) {
        failures_clear(&remote->failures);
        return false;
    }
    link_close(remote->link);
    remote->link = link;
    return true;
}

bool remote_call_is_cancelled(const RemoteCall *call)
{
    return call->cancel_fd >= 0 && fd_is_readable(call->cancel_fd);
}

// Waits for the ack, because a message that is still queued is lost when the process ends.
static void cancel(Remote *remote, uint64_t query_id)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t deadline_ns = clock_monotonic_ns() + CANCEL_TIMEOUT_NS;
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;
    Pfleet__Envelope *response = NULL;

    request.request_id = ++remote->request_id;
    request.body_case = PFLEET__ENVELOPE__BODY_CANCEL;
    request.cancel = query_id;
    bool is_sent = link_send(remote->link, &request, NULL);
    while (is_sent && clock_monotonic_ns() < deadline_ns &&
           link_receive(remote->link, -1, deadline_ns, arena, &response, NULL) &&
           response != NULL && response->request_id != request.request_id) {
    }
}

static bool may_ping(const Remote *remote, const RemoteCall *call)
{
    return (call->expected == PFLEET__ENVELOPE__BODY_PAGE ||
            call->request.body_case == PFLEET__ENVELOPE__BODY_HELLO) &&
           failures_count(&remote->failures) + 1 < remote->key.servers.count;
}

static bool ping(Remote *remote, GError **error)
{
    Pfleet__Envelope request = PFLEET__ENVELOPE__INIT;

    request.request_id = PING_ID;
    request.body_case = PFLEET__ENVELOPE__BODY_HELLO;
    request.hello = &(Pfleet__Hello)PFLEET__HELLO__INIT;
    return link_send(remote->link, &request, error);
}

// As link_receive(), and fails if the aggregator hangs.
static bool receive(Remote *remote, const RemoteCall *call, int64_t deadline_ns, Arena *arena,
                    Pfleet__Envelope **response, GError **error)
{
    int wake_fd = call->cancel_fd;
    int64_t ping_ns = may_ping(remote, call) ? clock_monotonic_ns() + PING_AFTER_NS : INT64_MAX;

    if (!link_receive(remote->link, wake_fd, MIN(deadline_ns, ping_ns), arena, response, error)) {
        return false;
    }
    if (*response != NULL || clock_monotonic_ns() < ping_ns) {
        return true;
    }
    int64_t limit_ns = clock_monotonic_ns() + PING_TIMEOUT_NS;
    return ping(remote, error) &&
           link_receive(remote->link, wake_fd, limit_ns, arena, response, error) &&
           (*response != NULL || clock_monotonic_ns() < limit_ns ||
            fail(error, ERROR_FAILED, "the aggregator at %s stopped answering\nhint: see its log",
                 remote_address(remote)));
}

Pfleet__Envelope *remote_await_response(Remote *remote, const RemoteCall *call, Arena *arena,
                                        GError **error)
{
    int64_t timeout_ns = call->timeout_ns != 0 ? call->timeout_ns : ANSWER_TIMEOUT_NS;
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ns;
    Pfleet__Envelope *response = NULL;

    while (receive(remote, call, deadline_ns, arena, &response, error)) {
        response = response != NULL && response->request_id != PING_ID ? response : NULL;
        if (remote_call_is_cancelled(call)) {
            cancel(remote, call->request.request_id);
            error_set(error, ERROR_FAILED, "the query was interrupted");
            break;
        }
        if (response != NULL && response->body_case != PFLEET__ENVELOPE__BODY_PROGRESS) {
            return response;
        }
        if (clock_monotonic_ns() >= deadline_ns) {
            error_set(error, ERROR_FAILED,
                      "the aggregator at %s did not answer in %s\n"
                      "hint: %ssee its log",
                      remote_address(remote), duration_format(timeout_ns).text,
                      call->timeout_ns == 0 ? "ask for less with --since or --host, and " : "");
            break;
        }
        if (response != NULL && call->percent != NULL) {
            *call->percent = response->progress->percent;
        }
    }
    return NULL;
}

static bool is_answer_to(const Pfleet__Envelope *response, const RemoteCall *call)
{
    bool is_empty_page = response->body_case == PFLEET__ENVELOPE__BODY_PAGE &&
                         response->page->data.len == 0 && !response->page->last;

    return response->request_id == call->request.request_id &&
           response->body_case == call->expected && !is_empty_page;
}

bool remote_fail_response(const Remote *remote, const Pfleet__Envelope *response, GError **error)
{
    if (response->body_case == PFLEET__ENVELOPE__BODY_REFUSAL) {
        refusal_to_error(response->refusal, error);
        return false;
    }
    return fail(error, ERROR_INVALID,
                "the aggregator at %s sent something other than the answer\n"
                "hint: compare `pfleet --version` with the aggregator's",
                remote_address(remote));
}

Pfleet__Envelope *remote_exchange(Remote *remote, RemoteCall *call, Arena *arena, GError **error)
{
    Pfleet__Envelope *response = link_send(remote->link, &call->request, error)
                                     ? remote_await_response(remote, call, arena, error)
                                     : NULL;

    return response == NULL || is_answer_to(response, call) ||
                   remote_fail_response(remote, response, error)
               ? response
               : NULL;
}
