#include "agent/capture/captures.h"

#include "base/error.h"
#include "model/capture_request.h"

enum {
    RUNNING_MAX = 2,
    REMEMBERED_MAX = 16, // as many as an aggregator has under way
};

struct Captures {
    CaptureHandler capture_handler;

    GMutex mutex; // for what follows
    CaptureContext agent;
    GPtrArray *recent; // oldest first; NULL once they are stopped
};

static AgentCapture *find(const Captures *captures, uint64_t id)
{
    for (guint i = 0; i < captures->recent->len; i++) {
        if (capture_id(captures->recent->pdata[i]) == id) {
            return captures->recent->pdata[i];
        }
    }
    return NULL;
}

static bool check_room(const Captures *captures, GError **error)
{
    int running = 0;

    for (guint i = 0; i < captures->recent->len; i++) {
        running += capture_is_running(captures->recent->pdata[i]);
    }
    return running < RUNNING_MAX ||
           fail(error, ERROR_DENIED,
                "the agent runs %d captures already, which is the limit\nhint: wait for one to end",
                RUNNING_MAX);
}

static void forget_one_if_full(Captures *captures)
{
    for (guint i = 0; captures->recent->len >= REMEMBERED_MAX; i++) {
        if (!capture_is_running(captures->recent->pdata[i])) {
            g_ptr_array_remove_index(captures->recent, i);
        }
    }
}

static AgentCapture *start_capture(Captures *captures, const Pfleet__CaptureRequest *request,
                                   GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) refusal = NULL;

    if (!capture_request_check(request, error) ||
        (request = message_copy(arena, &request->base, error)) == NULL) {
        return NULL;
    }
    check_room(captures, &refusal);
    forget_one_if_full(captures);
    AgentCapture *capture =
        capture_start(&captures->agent, g_steal_pointer(&arena), request, refusal);
    g_ptr_array_add(captures->recent, capture);
    return capture;
}

// `request` is NULL for a lease.
static AgentCapture *find_or_start(Captures *captures, uint64_t id,
                                   const Pfleet__CaptureRequest *request, GError **error)
{
    if (captures->recent == NULL) {
        error_set(error, ERROR_FAILED, "the agent was stopped\nhint: what it collected is kept");
        return NULL;
    }
    AgentCapture *capture = find(captures, id);
    if (capture == NULL && request == NULL) {
        error_set(error, ERROR_FAILED, "the request did not reach it in time\nhint: try again");
    }
    return capture == NULL && request != NULL ? start_capture(captures, request, error) : capture;
}

static Pfleet__CaptureReport *report_failure(uint64_t id, const GError *error, Arena *arena)
{
    Pfleet__CaptureReport *report = MESSAGE_NEW(arena, capture_report);

    report->id = id;
    report->state = PFLEET__CAPTURE_STATE__FAILED;
    report->reason = arena_strdup(arena, error->message);
    return report;
}

static Pfleet__CaptureReport *answer(void *context, Uplink *uplink, const Pfleet__Envelope *message,
                                     Arena *arena)
{
    Captures *captures = context;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&captures->mutex);
    g_autoptr(GError) error = NULL;
    bool is_request = message->body_case == PFLEET__ENVELOPE__BODY_CAPTURE;
    uint64_t id = is_request ? message->capture->id : message->capture_lease->id;

    captures->agent.uplink = uplink; // each capture takes a copy
    AgentCapture *capture =
        find_or_start(captures, id, is_request ? message->capture : NULL, &error);
    if (capture == NULL) {
        return report_failure(id, error, arena);
    }
    if (is_request || message->capture_lease->step == PFLEET__LEASE_STEP__RENEW) {
        capture_renew(capture);
    } else {
        capture_stop(capture);
    }
    return capture_report(capture, arena);
}

static GPtrArray *report_recent(void *context, Arena *arena)
{
    Captures *captures = context;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&captures->mutex);
    GPtrArray *reports = g_ptr_array_new();

    for (guint i = 0; captures->recent != NULL && i < captures->recent->len; i++) {
        g_ptr_array_add(reports, capture_report(captures->recent->pdata[i], arena));
    }
    return reports;
}

Captures *captures_new(const CapturePolicy *policy, const CollectorOptions *own, Spool *spool)
{
    Captures *captures = g_new0(Captures, 1);

    captures->capture_handler =
        (CaptureHandler){(char **)own->labels->pdata, answer, report_recent, captures};
    captures->agent = (CaptureContext){policy, own, spool};
    captures->recent = g_ptr_array_new_with_free_func((GDestroyNotify)capture_free);
    g_mutex_init(&captures->mutex);
    return captures;
}

void captures_free(Captures *captures)
{
    captures_stop(captures);
    g_mutex_clear(&captures->mutex);
    g_free(captures);
}

const CaptureHandler *captures_handler(const Captures *captures)
{
    return &captures->capture_handler;
}

void captures_stop(Captures *captures)
{
    g_mutex_lock(&captures->mutex);
    g_autoptr(GPtrArray) recent = g_steal_pointer(&captures->recent);
    g_mutex_unlock(&captures->mutex);

    for (guint i = 0; recent != NULL && i < recent->len; i++) {
        capture_stop(recent->pdata[i]);
    }
}
