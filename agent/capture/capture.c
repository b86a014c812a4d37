#include "agent/capture/capture.h"

#include <malloc.h>
#include <sys/timerfd.h>

#include "agent/capture/capture_plan.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "collect/collector.h"
#include "model/capture_request.h"

struct AgentCapture {
    CaptureContext agent;
    Arena *arena;
    const Pfleet__CaptureRequest *request;
    GThread *thread;
    int lease_fd; // a timer, whose expiry stops the collecting
    DeliveryStatus *delivery;
    atomic_bool was_stopped;
    _Atomic uint64_t samples;
    _Atomic uint64_t lost;

    atomic_bool is_running; // what follows may be read once this is false
    bool is_refused;
    GError *failure;
};

static void end_lease_in(const AgentCapture *capture, int64_t delay_ns)
{
    struct itimerspec timer = {.it_value = {delay_ns / NS_PER_SECOND, delay_ns % NS_PER_SECOND}};

    timerfd_settime(capture->lease_fd, 0, &timer, NULL);
}

void capture_renew(AgentCapture *capture)
{
    if (!capture->was_stopped) {
        end_lease_in(capture, CAPTURE_LEASE_NS);
    }
}

void capture_stop(AgentCapture *capture)
{
    capture->was_stopped = true;
    end_lease_in(capture, 1);
}

static bool spool_part(void *context, Pfleet__Batch *batch, GError **error)
{
    AgentCapture *capture = context;

    batch->capture = capture->request->name;
    if (!spool_add_tracked(capture->agent.spool, batch, capture->delivery, error)) {
        return false;
    }
    uplink_hurry(capture->agent.uplink);
    return true;
}

static bool spool_batch(void *context, Pfleet__Batch *batch, GError **error)
{
    AgentCapture *capture = context;

    for (size_t i = 0; i < batch->n_samples; i++) {
        capture->lost += batch->samples[i]->lost;
        for (size_t row = 0; row < batch->samples[i]->n_count; row++) {
            capture->samples += batch->samples[i]->count[row];
        }
    }
    return batch_split(batch, FRAME_SIZE_MAX / 2, spool_part, capture, error);
}

static bool collect(AgentCapture *capture, CollectorOptions *options, GError **error)
{
    g_autoptr(TargetWatch) watch =
        target_watch_new(&options->target, (char *[]){NULL}, capture->lease_fd, error);
    g_autoptr(Collector) collector = collector_new(options, spool_batch, capture, error);

    if (collector == NULL ||
        !target_watch_start(watch, (int64_t)capture->request->duration_ns, error)) {
        return false;
    }
    log_line("started the capture %s", capture->request->name);
    return collector_run(collector, watch, error) &&
           (!target_watch_was_interrupted(watch) || capture->was_stopped ||
            fail(error, ERROR_FAILED,
                 "it stopped early, having heard nothing from the operator for %s\n"
                 "hint: what was collected until then is kept",
                 duration_format(CAPTURE_LEASE_NS).text));
}

static void log_outcome(AgentCapture *capture)
{
    const char *name = capture->request->name;
    ShortText samples = sum_format_grouped(capture->samples);

    if (capture->is_refused) {
        log_line("refused the capture %s: %s", name, capture->failure->message);
    } else if (capture->failure != NULL) {
        log_line("gave up the capture %s after %s samples: %s", name, samples.text,
                 capture->failure->message);
    } else {
        log_line("ended the capture %s after %s samples", name, samples.text);
    }
    capture->is_running = false;
}

static void *run(void *context)
{
    AgentCapture *capture = context;
    const CaptureContext *agent = &capture->agent;
    CollectorOptions options = collector_options_new(false);

    if (capture_plan(&options, capture->request, agent->policy, agent->own, &capture->failure)) {
        collect(capture, &options, &capture->failure);
    } else {
        capture->is_refused = error_is(capture->failure, ERROR_DENIED);
    }
    capture->is_refused |= error_is(capture->failure, ERROR_USAGE);
    collector_options_clear(&options);
    malloc_trim(0);
    log_outcome(capture);
    return NULL;
}

static bool start_thread(AgentCapture *capture, GError **error)
{
    capture->lease_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (capture->lease_fd < 0) {
        return fail_errno(error, "cannot make a timer");
    }
    capture_renew(capture);
    capture->thread = g_thread_try_new("pfleet-capture", run, capture, error);
    return capture->thread != NULL;
}

AgentCapture *capture_start(const CaptureContext *agent, Arena *arena,
                            const Pfleet__CaptureRequest *request, const GError *refusal)
{
    AgentCapture *capture = g_new(AgentCapture, 1);
    g_autofree char *description = capture_request_describe(request);

    log_line("%s", description);
    *capture = (AgentCapture){
        .agent = *agent,
        .arena = arena,
        .request = request,
        .lease_fd = -1,
        .delivery = g_atomic_rc_box_new0(DeliveryStatus),
        .is_running = true,
        .is_refused = refusal != NULL,
        .failure = refusal != NULL ? g_error_copy(refusal) : NULL,
    };
    if (refusal != NULL || !start_thread(capture, &capture->failure)) {
        log_outcome(capture);
    }
    return capture;
}

void capture_free(AgentCapture *capture)
{
    g_clear_pointer(&capture->thread, g_thread_join);
    g_clear_error(&capture->failure);
    g_atomic_rc_box_release(capture->delivery);
    fd_close(&capture->lease_fd);
    arena_free(capture->arena);
    g_free(capture);
}

uint64_t capture_id(const AgentCapture *capture)
{
    return capture->request->id;
}

bool capture_is_running(const AgentCapture *capture)
{
    return capture->is_running;
}

Pfleet__CaptureReport *capture_report(const AgentCapture *capture, Arena *arena)
{
    Pfleet__CaptureReport *report = MESSAGE_NEW(arena, capture_report);

    if (capture->is_running) {
        report->state = PFLEET__CAPTURE_STATE__COLLECTING;
    } else if (capture->failure != NULL) {
        report->state =
            capture->is_refused ? PFLEET__CAPTURE_STATE__REFUSED : PFLEET__CAPTURE_STATE__FAILED;
        report->reason = arena_strdup(arena, capture->failure->message);
        report->is_misuse = error_is(capture->failure, ERROR_USAGE);
    } else if (capture->delivery->waiting > 0) {
        report->state = PFLEET__CAPTURE_STATE__SENDING;
    } else if (capture->delivery->dropped > 0) {
        report->state = PFLEET__CAPTURE_STATE__FAILED;
        report->reason = "some of its batches were dropped\nhint: the agent's log says why";
    } else {
        report->state = PFLEET__CAPTURE_STATE__DELIVERED;
    }
    report->id = capture->request->id;
    report->samples = capture->samples;
    report->lost = capture->lost;
    return report;
}
