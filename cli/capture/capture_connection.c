#include "cli/capture/capture_connection.h"

#include "base/clock.h"
#include "base/error.h"
#include "client/remote.h"
#include "model/capture_request.h"

#define RENEWAL_INTERVAL_NS (220 * NS_PER_MS)

#define HOLD_LOCK(connection)                                                                      \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(connection)->mutex)

struct CaptureConnection {
    KeyFile key;
    const Pfleet__CaptureRequest *request;
    GThread *thread;
    Arena *arena; // for the last answer
    GError *failure;

    GMutex mutex; // for what follows
    GCond step_changed;
    Pfleet__LeaseStep step;
    ConnectionStatus status;
    int64_t heard_ns;
};

static Pfleet__CaptureProgress *exchange(CaptureConnection *connection, Remote *remote,
                                         const Pfleet__Envelope *message)
{
    arena_free(connection->arena);
    connection->arena = arena_new();
    Pfleet__CaptureProgress *progress =
        remote_capture(remote, message, connection->arena, &connection->failure);

    if (progress != NULL) {
        HOLD_LOCK(connection);
        connection->status = (ConnectionStatus){.asked = progress->asked, .busy = progress->busy};
        connection->heard_ns = clock_monotonic_ns();
    }
    return progress;
}

static Pfleet__LeaseStep await_step(CaptureConnection *connection, Pfleet__LeaseStep last)
{
    HOLD_LOCK(connection);
    int64_t until_us = g_get_monotonic_time() + RENEWAL_INTERVAL_NS / 1000;

    while (connection->step == last &&
           g_cond_wait_until(&connection->step_changed, &connection->mutex, until_us)) {
    }
    return connection->step;
}

static Pfleet__CaptureProgress *run_until_finished(CaptureConnection *connection, Remote *remote)
{
    Pfleet__CaptureLease lease = PFLEET__CAPTURE_LEASE__INIT;
    Pfleet__Envelope message = PFLEET__ENVELOPE__INIT;

    message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE;
    message.capture = (Pfleet__CaptureRequest *)connection->request;
    Pfleet__CaptureProgress *progress = exchange(connection, remote, &message);

    lease.id = connection->request->id;
    message.body_case = PFLEET__ENVELOPE__BODY_CAPTURE_LEASE;
    message.capture_lease = &lease;
    while (progress != NULL && lease.step != PFLEET__LEASE_STEP__FINISH) {
        lease.step = await_step(connection, lease.step);
        progress = exchange(connection, remote, &message);
    }
    return progress;
}

static void *run(void *context)
{
    CaptureConnection *connection = context;
    g_autoptr(Remote) remote = remote_connect(&connection->key, &connection->failure);
    Pfleet__CaptureProgress *end = remote != NULL ? run_until_finished(connection, remote) : NULL;
    HOLD_LOCK(connection);

    connection->status.is_starting = false;
    connection->status.has_failed = end == NULL;
    return end;
}

CaptureConnection *capture_connection_start(const KeyFile *key, size_t index,
                                            const Pfleet__CaptureRequest *request)
{
    CaptureConnection *connection = g_new0(CaptureConnection, 1);

    connection->key = key_file_narrow(key, index);
    connection->request = request;
    connection->arena = arena_new();
    connection->status.is_starting = true;
    g_mutex_init(&connection->mutex);
    g_cond_init(&connection->step_changed);
    connection->thread = g_thread_new("capture", run, connection);
    return connection;
}

ConnectionStatus capture_connection_status(CaptureConnection *connection)
{
    HOLD_LOCK(connection);

    if (connection->status.has_failed &&
        clock_monotonic_ns() - connection->heard_ns > CAPTURE_LEASE_NS) {
        connection->status.busy = 0;
    }
    return connection->status;
}

void capture_connection_take_step(CaptureConnection *connection, Pfleet__LeaseStep step)
{
    HOLD_LOCK(connection);

    connection->step = step;
    g_cond_signal(&connection->step_changed);
}

Pfleet__CaptureProgress *capture_connection_end(CaptureConnection *connection, Arena *arena,
                                                GError **error)
{
    Pfleet__CaptureProgress *end = g_thread_join(connection->thread);

    if (end != NULL) {
        end = message_copy(arena, &end->base, error);
    } else {
        g_propagate_error(error, connection->failure);
    }
    g_cond_clear(&connection->step_changed);
    g_mutex_clear(&connection->mutex);
    arena_free(connection->arena);
    g_free(connection);
    return end;
}
