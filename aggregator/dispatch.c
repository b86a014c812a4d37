#include "aggregator/dispatch.h"

#include "aggregator/server/rate_limited_log.h"
#include "base/error.h"
#include "base/text.h"
#include "model/batch_check.h"

bool dispatch_check_key(void *handlers, const CurveKey *key, const char *peer_address)
{
    const Handlers *parts = handlers;
    bool is_known = access_find(parts->access, key, NULL) != NULL &&
                    !revocations_contain(parts->backend->revocations, key);

    if (!is_known) {
        rate_limited_log("refused an unknown key from %s", peer_address);
    }
    return is_known;
}

// Returns the key's grant, if that allows the request. Any key may send a hello without a host,
// which only asks for the time and the store's status.
static const Grant *authorize(Access *access, const Request *request, GError **error)
{
    const CurveKey *key = &request->peer.key;

    switch (request->envelope->body_case) {
    case PFLEET__ENVELOPE__BODY_HELLO:
        return request->envelope->hello->host.len == 0
                   ? access_find(access, key, error)
                   : access_check(access, key, ACTION_REPORT, error);
    case PFLEET__ENVELOPE__BODY_BATCH:
    case PFLEET__ENVELOPE__BODY_IMPORT_CHECK:
    case PFLEET__ENVELOPE__BODY_CAPTURE_REPORT:
        return access_check(access, key, ACTION_REPORT, error);
    case PFLEET__ENVELOPE__BODY_QUERY:
    case PFLEET__ENVELOPE__BODY_PAGE_AT:
    case PFLEET__ENVELOPE__BODY_CANCEL:
        return access_check(access, key, ACTION_QUERY, error);
    case PFLEET__ENVELOPE__BODY_RETIRE:
        return access_check(access, key, ACTION_RETIRE, error);
    case PFLEET__ENVELOPE__BODY_DELETE:
        return access_check(access, key, ACTION_DELETE, error);
    case PFLEET__ENVELOPE__BODY_ADD_SYMBOLS:
        return access_check(access, key, ACTION_ADD_SYMBOLS, error);
    case PFLEET__ENVELOPE__BODY_CAPTURE:
    case PFLEET__ENVELOPE__BODY_CAPTURE_LEASE:
        return access_check(access, key, ACTION_CAPTURE, error);
    default:
        if (access_find(access, key, error) != NULL) {
            error_set(error, ERROR_INVALID,
                      "the aggregator does not know this request\nhint: upgrade it");
        }
        return NULL;
    }
}

static void send_status(const Handlers *handlers, const PendingRequest *request)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *clock_problem = fleet_clock_problem(handlers->clock);
    TrustedTime time = fleet_clock_read(handlers->clock);
    Pfleet__Ack ack = PFLEET__ACK__INIT;

    ack.store = backend_status(handlers->backend, arena);
    ack.server_time_ns = time.now_ns;
    ack.is_time_unconfirmed = time.is_doubtful;
    ack.clock_trouble = clock_problem ?: "";
    pending_request_ack_with(request, &ack);
}

// A host is told a doubtful time only if its own clock has had a vote on it.
static void send_time(FleetClock *clock, const PendingRequest *request, const char *host,
                      const Pfleet__Hello *hello)
{
    Pfleet__Ack ack = PFLEET__ACK__INIT;
    bool has_voted = fleet_clock_add_hello(clock, host, hello);
    TrustedTime time = fleet_clock_read(clock);

    ack.server_time_ns = has_voted || !time.is_doubtful ? time.now_ns : 0;
    pending_request_ack_with(request, &ack);
}

static bool handle_hello(const Handlers *handlers, const PendingRequest *request,
                         const Grant *grant, const Pfleet__Hello *hello, GError **error)
{
    if (hello->host.len == 0) {
        send_status(handlers, request);
        return true;
    }
    g_autofree char *host =
        text_from_bytes(hello->host.data, MIN(hello->host.len, BATCH_HOST_NAME_MAX));

    if (!access_check_host(handlers->access, grant, host, error)) {
        return false;
    }
    send_time(handlers->clock, request, host, hello);
    if (hello->instance != 0) {
        agent_registry_add(handlers->registry, request, host, hello);
    }
    return true;
}

static void handle_cancel(const Handlers *handlers, const PendingRequest *request,
                          uint64_t query_id)
{
    PendingRequest query = {request->listener, request->peer, query_id};

    workers_cancel(handlers->backend->workers, &query);
    pager_cancel(handlers->pager, &query);
    pending_request_ack(request);
}

static bool handle_admin(const Handlers *handlers, const PendingRequest *request,
                         const Grant *grant, const Pfleet__Envelope *envelope, GError **error)
{
    const Backend *backend = handlers->backend;
    AdminRequest *admin = admin_request_new(envelope, grant, error);

    if (admin == NULL) {
        return false;
    }
    admin_request_set_time(admin, fleet_clock_read(handlers->clock).now_ns);
    return admin_request_writes(admin)
               ? write_queue_add_admin(backend->write_queue, request, admin, error)
               : workers_submit_admin(backend->workers, request, admin, error);
}

// Takes a request that authorize() has allowed. If it fails, the request has not been answered.
static bool handle(const Handlers *handlers, const PendingRequest *request, const Grant *grant,
                   const Pfleet__Envelope *envelope, GError **error)
{
    const Backend *backend = handlers->backend;

    switch (envelope->body_case) {
    case PFLEET__ENVELOPE__BODY_HELLO:
        return handle_hello(handlers, request, grant, envelope->hello, error);
    case PFLEET__ENVELOPE__BODY_BATCH:
        return write_queue_add_batch(backend->write_queue, request, grant, envelope->batch, error);
    case PFLEET__ENVELOPE__BODY_QUERY:
        return workers_submit(backend->workers, request, envelope->query, error);
    case PFLEET__ENVELOPE__BODY_PAGE_AT:
        return pager_continue(handlers->pager, request, envelope->page_at, error);
    case PFLEET__ENVELOPE__BODY_CANCEL:
        handle_cancel(handlers, request, envelope->cancel);
        return true;
    case PFLEET__ENVELOPE__BODY_CAPTURE:
        return capture_relay_start(handlers->relay, request, grant, envelope->capture, error);
    case PFLEET__ENVELOPE__BODY_CAPTURE_LEASE:
        return capture_relay_lease(handlers->relay, request, envelope->capture_lease, error);
    case PFLEET__ENVELOPE__BODY_CAPTURE_REPORT:
        capture_relay_report(handlers->relay, &request->peer.key, envelope->capture_report);
        return true;
    default:
        return handle_admin(handlers, request, grant, envelope, error);
    }
}

// Until the store's list of revoked keys has been read, a client may only say hello.
static bool check_not_revoked(const Revocations *revocations, const Request *request,
                              GError **error)
{
    if (revocations_contain(revocations, &request->peer.key)) {
        return access_refuse_revoked(error);
    }
    return request->envelope->body_case == PFLEET__ENVELOPE__BODY_HELLO ||
           revocations_check_loaded(revocations, error);
}

void dispatch_request(const Handlers *handlers, Listener *listener, const Request *request)
{
    g_autoptr(GError) error = NULL;
    PendingRequest pending = {listener, request->peer, request->envelope->request_id,
                              handlers->clock};
    const Grant *grant = check_not_revoked(handlers->backend->revocations, request, &error)
                             ? authorize(handlers->access, request, &error)
                             : NULL;

    if (grant == NULL || !handle(handlers, &pending, grant, request->envelope, &error)) {
        pending_request_refuse_and_log(&pending, error);
    }
}
