#include "cli/capture/capture_connection.h"

#include "base/clock.h"
#include "base/error.h"
#include "client/remote.h"
#include "model/capture_request.h"

#define RENEWAL_INTERVAL_NS (220 * NS_PER_MS)

#define HOLD_LOCK(leg)                                                                             \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(leg)->mutex)

struct Leg {
    KeyFile key;
    const Pfleet__CaptureRequest *request;
    GThread *thread;
    Arena *arena; // for the last answer
    GError *failure;

    GMutex mutex; // for what follows
    GCond step_changed;
    Pfleet__LeaseStep step;
    LegStatus status;
    int64_t heard_ns;
};

static Pfleet__CaptureProgress *exchange(Leg *leg, Remote *remote, const Pfleet__Envelope *message)
{
    arena_free(leg->arena);
    leg->arena = arena_new();
    Pfleet__CaptureProgress *progress = remote_capture(remote, message, leg->arena, &leg->failure);

    if (progress != NULL) {
        HOLD_LOCK(leg);
        leg->status = (LegStatus){.asked = progress->asked, .busy = progress->busy};
        leg->heard_ns = clock_monotonic_ns();
    }
    return progress;
}

static Pfleet__LeaseStep await_step(Leg *leg, Pfleet__LeaseStep last)
{
    HOLD_LOCK(leg);
    int64_t until_us = g_get_monotonic_time() + RENEWAL_INTERVAL_NS / 1000;

    while (leg->step == last && g_cond_wait_until(&leg->step_changed, &leg->mutex, until_us)) {
    }
    return leg->step;
}

static Pfleet__CaptureProgress *see_through(Leg *leg, Remote *remote)
{
    Pfleet__CaptureLease lease = PFLEET__CAPTURE_LEASE__INIT;
    Pfleet__Envelope message = PFLEET__ENVELOPE__INIT;

    message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE;
    message.capture = (Pfleet__CaptureRequest *)leg->request;
    Pfleet__CaptureProgress *progress = exchange(leg, remote, &message);

    lease.id = leg->request->id;
    message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_LEASE;
    message.capture_lease = &lease;
    while (progress != NULL && lease.step != PFLEET__LEASE_STEP__FINISH) {
        lease.step = await_step(leg, lease.step);
        progress = exchange(leg, remote, &message);
    }
    return progress;
}

static void *run(void *context)
{
    Leg *leg = context;
    g_autoptr(Remote) remote = remote_connect(&leg->key, &leg->failure);
    Pfleet__CaptureProgress *end = remote != NULL ? see_through(leg, remote) : NULL;
    HOLD_LOCK(leg);

    leg->status.is_starting = false;
    leg->status.has_failed = end == NULL;
    return end;
}

Leg *leg_start(const KeyFile *key, size_t index, const Pfleet__CaptureRequest *request)
{
    Leg *leg = g_new0(Leg, 1);

    leg->key = key_file_narrow(key, index);
    leg->request = request;
    leg->arena = arena_new();
    leg->status.is_starting = true;
    g_mutex_init(&leg->mutex);
    g_cond_init(&leg->step_changed);
    leg->thread = g_thread_new("capture", run, leg);
    return leg;
}

LegStatus leg_status(Leg *leg)
{
    HOLD_LOCK(leg);

    if (leg->status.has_failed && clock_monotonic_ns() - leg->heard_ns > CAPTURE_LEASE_NS) {
        leg->status.busy = 0;
    }
    return leg->status;
}

void leg_take_step(Leg *leg, Pfleet__LeaseStep step)
{
    HOLD_LOCK(leg);

    leg->step = step;
    g_cond_signal(&leg->step_changed);
}

Pfleet__CaptureProgress *leg_end(Leg *leg, Arena *arena, GError **error)
{
    Pfleet__CaptureProgress *end = g_thread_join(leg->thread);

    if (end != NULL) {
        end = message_copy(arena, &end->base, error);
    } else {
        g_propagate_error(error, leg->failure);
    }
    g_cond_clear(&leg->step_changed);
    g_mutex_clear(&leg->mutex);
    arena_free(leg->arena);
    g_free(leg);
    return end;
}
