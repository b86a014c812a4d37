#include "aggregator/server.h"

#include <sys/eventfd.h>

#include "aggregator/capture/relay.h"
#include "aggregator/ingest/write_queue.h"
#include "aggregator/jobs/disk_monitor.h"
#include "aggregator/jobs/maintenance.h"
#include "aggregator/jobs/revocations.h"
#include "aggregator/jobs/size_limit.h"
#include "aggregator/queries/workers.h"
#include "aggregator/server/rate_limited_log.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/service.h"
#include "base/text.h"
#include "model/batch_check.h"
#include "store/maintenance.h"
#include "store/snapshot.h"

// How long a stream of requests may keep handshakes, replies and signals waiting.
#define TURN_NS (20 * NS_PER_MS)
#define HOUSEKEEPING_NS (250 * NS_PER_MS)

// With less free space than this, the files that a start makes may not fit.
#define START_BYTES ((int64_t)MIB)

struct Server {
    AggregatorOptions *options;
    bool started_on_full_disk;
    DiskMonitor *disk; // NULL with ClickHouse
    int lock_fd;
    int done_fd; // the write queue or the workers have finished something
    Access *access;
    Revocations *revocations;
    Timekeeper *clock;
    Writer *writer;
    WriteQueue *write_queue;
    Maintenance *maintenance;
    Workers *workers;
    Pager *pager;
    Registry *registry;
    Relay *relay;
    Listener *listener;
};

static bool admit(void *context, const CurveKey *key, const char *peer_address)
{
    Server *server = context;
    bool known = access_find(server->access, key, NULL) != NULL &&
                 !revocations_contain(server->revocations, key);

    if (!known) {
        complain_of_unknown_key(peer_address);
    }
    return known;
}

// A cluster that is down may come back, and until it does the agents keep their batches.
static Store *open_cluster(ClickHouseOptions *options, const char *state, GError **error)
{
    g_autofree char *home = g_canonicalize_filename(state, NULL);
    g_autoptr(GError) failure = NULL;

    options->identity = (uint64_t)g_str_hash(g_get_host_name()) << 32 | g_str_hash(home);
    g_autoptr(Store) store = clickhouse_open(options);
    if (!clickhouse_prepare(store, &failure) && !error_is(failure, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (failure != NULL) {
        log_line("starting without the store: %s", failure->message);
    }
    return g_steal_pointer(&store);
}

static Store *open_store(AggregatorOptions *options, GError **error)
{
    if (options->store.is_clickhouse) {
        return open_cluster(&options->store.clickhouse, options->state, error);
    }
    g_autofree char *path = g_build_filename(options->state, "fleet.db", NULL);
    g_autoptr(Store) store = store_open(path, STORE_FLEET, error);
    uint64_t *size_max = &options->retention.size_max;

    if (store == NULL || (*size_max == 0 && !size_limit_default(options->state, size_max, error))) {
        return NULL;
    }
    store_set_retention(store, &options->retention);
    return g_steal_pointer(&store);
}

// A catalog that cannot be read is no reason to refuse batches.
static GrowthLimit *limit_growth(Store *store)
{
    g_autoptr(StoreCatalog) catalog = store_catalog(store, NULL, NULL);

    return growth_limit_new(catalog != NULL ? catalog->hosts : &(GPtrArray){0});
}

static bool start_threads(Server *server, GError **error)
{
    AggregatorOptions *options = server->options;

    if (server->done_fd < 0) {
        return fail_errno(error, "cannot start the server's threads");
    }
    Store *store = open_store(options, error);
    if (store == NULL) {
        return false;
    }
    GrowthLimit *growth = options->store.is_clickhouse ? NULL : limit_growth(store);

    server->writer = writer_open(store);
    server->revocations = revocations_new(options->state, server->writer);
    server->access = server->access ?: access_new(options->state);
    server->write_queue = write_queue_new(server->writer, server->access, growth, server->done_fd);
    server->workers = workers_new(store, options->query_memory, server->done_fd, error);
    server->maintenance =
        server->workers != NULL
            ? maintenance_start(store, &options->retention, server->writer, server->clock, error)
            : NULL;
    return server->maintenance != NULL;
}

static void stop_threads(Server *server)
{
    g_clear_pointer(&server->maintenance, maintenance_stop);
    g_clear_pointer(&server->workers, workers_free);
    // After the readers, so that it folds the log in.
    g_clear_pointer(&server->writer, writer_close);
    g_clear_pointer(&server->revocations, revocations_free);
}

// The address only gives new key files their default, so on a full disk it can wait.
static bool save_address(Server *server, GError **error)
{
    const AggregatorOptions *options = server->options;

    return keyring_set_address(options->state, &options->listen,
                               server->started_on_full_disk ? NULL : error) ||
           server->started_on_full_disk;
}

static bool start_listening(Server *server, GError **error)
{
    AggregatorOptions *options = server->options;
    KeyPair keys;

    if (!keyring_server_keys(options->state, &keys, error)) {
        return false;
    }
    if (!options->store.is_clickhouse) {
        server->disk = disk_monitor_new(options->state, options->retention.size_max);
    }
    server->pager = pager_new();
    server->registry = registry_new(server->access);
    server->relay = relay_new(server->registry);
    server->listener = listener_open(&options->listen, &keys, admit, server, error);
    return server->listener != NULL && save_address(server, error);
}

Server *server_open(AggregatorOptions *options, GError **error)
{
    const char *state = options->state;
    g_autoptr(Server) server = g_new0(Server, 1);

    // Nothing in the directory changes until it is ours and its database is one that we know.
    server->options = options;
    server->lock_fd = directory_make(state, error) ? directory_lock(state, error) : -1;
    server->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    server->clock = timekeeper_new(state, &options->retention);
    server->started_on_full_disk = disk_space(state).free < START_BYTES;
    bool is_open =
        server->lock_fd >= 0 && start_threads(server, error) && start_listening(server, error);
    return is_open ? g_steal_pointer(&server) : NULL;
}

void server_close(Server *server)
{
    stop_threads(server);
    g_clear_pointer(&server->write_queue, write_queue_free);
    g_clear_pointer(&server->pager, pager_free);
    g_clear_pointer(&server->relay, relay_free);
    g_clear_pointer(&server->registry, registry_free);
    g_clear_pointer(&server->listener, listener_close);
    g_clear_pointer(&server->access, access_free);
    g_clear_pointer(&server->disk, disk_monitor_free);
    timekeeper_free(server->clock);
    fd_close(&server->done_fd);
    fd_close(&server->lock_fd);
    g_free(server);
}

// A store that was opened on a full disk may lock out other programs, such as `pfleet backup`. So
// it is opened again when there is space, at a moment when no query is under way.
static bool recover_from_full_disk(Server *server, GError **error)
{
    if (!server->started_on_full_disk || !workers_are_idle(server->workers) ||
        disk_space(server->options->state).free < 2 * START_BYTES) {
        return true;
    }
    stop_threads(server);
    write_queue_deliver(server->write_queue);
    g_clear_pointer(&server->write_queue, write_queue_free);
    save_address(server, NULL);
    server->started_on_full_disk = false;
    return start_threads(server, error);
}

static void ack_with_status(const Server *server, const PendingRequest *pending)
{
    Pfleet__StoreStatus status = PFLEET__STORE_STATUS__INIT;
    g_autofree char *shortage = server->disk != NULL ? disk_monitor_trouble(server->disk) : NULL;
    g_autofree char *clock_trouble = timekeeper_trouble(server->clock);
    TrustedTime time = timekeeper_read(server->clock);
    Pfleet__Ack ack = PFLEET__ACK__INIT;

    if (server->disk != NULL) {
        status.size_max = server->options->retention.size_max;
        status.disk_free = (uint64_t)disk_space(server->options->state).free;
    }
    status.trouble = shortage ?: (char *)write_queue_trouble(server->write_queue) ?: "";
    ack.store = &status;
    ack.server_time_ns = time.now_ns;
    ack.is_time_unconfirmed = time.is_doubtful;
    ack.clock_trouble = clock_trouble ?: "";
    pending_request_ack_with(pending, &ack);
}

// A host whose own clock has been counted is told the time even if that is doubtful.
static void ack_host(Server *server, const PendingRequest *pending, const char *host,
                     const Pfleet__Hello *hello)
{
    Pfleet__Ack ack = PFLEET__ACK__INIT;
    bool is_counted = timekeeper_add_hello(server->clock, host, hello);
    TrustedTime time = timekeeper_read(server->clock);

    ack.server_time_ns = is_counted || !time.is_doubtful ? time.now_ns : 0;
    pending_request_ack_with(pending, &ack);
}

static bool on_hello(Server *server, const PendingRequest *pending, const Pfleet__Hello *hello,
                     GError **error)
{
    // Without a host it only asks for the time and the store's status, which any key may.
    bool is_anonymous = hello->host.len == 0;
    const CurveKey *key = &pending->peer.key;
    const Grant *grant = is_anonymous ? access_find(server->access, key, error)
                                      : access_check(server->access, key, ACTION_REPORT, error);
    g_autofree char *host =
        text_from_bytes(hello->host.data, MIN(hello->host.len, BATCH_HOST_NAME_MAX));

    if (grant == NULL ||
        (!is_anonymous && !access_check_host(server->access, grant, host, error))) {
        return false;
    }
    if (is_anonymous) {
        ack_with_status(server, pending);
        return true;
    }
    ack_host(server, pending, host, hello);
    if (hello->instance != 0) {
        registry_enrol(server->registry, pending, host, hello);
    }
    return true;
}

static bool on_batch(Server *server, const PendingRequest *pending, ProtobufCBinaryData frame,
                     GError **error)
{
    const Grant *grant = access_check(server->access, &pending->peer.key, ACTION_REPORT, error);

    if (grant != NULL) {
        write_queue_add(server->write_queue, pending, grant, frame);
    }
    return grant != NULL;
}

static bool on_cancel(Server *server, const PendingRequest *pending, uint64_t query_id,
                      GError **error)
{
    PendingRequest query = {pending->listener, pending->peer, query_id};

    if (access_check(server->access, &pending->peer.key, ACTION_QUERY, error) == NULL) {
        return false;
    }
    workers_cancel(server->workers, &query);
    pager_cancel(server->pager, &query);
    pending_request_ack(pending);
    return true;
}

static bool on_order(Server *server, const PendingRequest *pending, const Pfleet__Envelope *request,
                     Action action, GError **error)
{
    const Grant *grant = access_check(server->access, &pending->peer.key, action, error);
    AdminRequest *order = grant != NULL ? admin_request_new(request, grant, error) : NULL;

    if (order == NULL) {
        return false;
    }
    admin_request_set_time(order, timekeeper_read(server->clock).now_ns);
    if (!admin_request_writes(order)) {
        return workers_submit_order(server->workers, pending, order, error);
    }
    write_queue_order(server->write_queue, pending, order);
    return true;
}

static bool on_capture(Server *server, const PendingRequest *pending,
                       const Pfleet__Envelope *request, GError **error)
{
    const Grant *grant = access_check(server->access, &pending->peer.key, ACTION_CAPTURE, error);

    return grant != NULL &&
           (request->body_case == PFLEET__ENVELOPE__BODY_CAPTURE
                ? relay_start(server->relay, pending, grant, request->capture, error)
                : relay_lease(server->relay, pending, request->capture_lease, error));
}

// On success the pending request has been answered, or will be, or needs no answer.
static bool dispatch(Server *server, const PendingRequest *pending,
                     const Pfleet__Envelope *envelope, GError **error)
{
    const CurveKey *key = &pending->peer.key;

    switch (envelope->body_case) {
    case PFLEET__ENVELOPE__BODY_HELLO:
        return on_hello(server, pending, envelope->hello, error);
    case PFLEET__ENVELOPE__BODY_BATCH:
        return on_batch(server, pending, envelope->batch, error);
    case PFLEET__ENVELOPE__BODY_QUERY:
        return access_check(server->access, key, ACTION_QUERY, error) != NULL &&
               workers_submit(server->workers, pending, envelope->query, error);
    case PFLEET__ENVELOPE__BODY_PAGE_AT:
        return access_check(server->access, key, ACTION_QUERY, error) != NULL &&
               pager_continue(server->pager, pending, envelope->page_at, error);
    case PFLEET__ENVELOPE__BODY_CANCEL:
        return on_cancel(server, pending, envelope->cancel, error);
    case PFLEET__ENVELOPE__BODY_RETIRE:
        return on_order(server, pending, envelope, ACTION_RETIRE, error);
    case PFLEET__ENVELOPE__BODY_DELETE:
        return on_order(server, pending, envelope, ACTION_DELETE, error);
    case PFLEET__ENVELOPE__BODY_ADD_SYMBOLS:
        return on_order(server, pending, envelope, ACTION_ADD_SYMBOLS, error);
    case PFLEET__ENVELOPE__BODY_IMPORT_CHECK:
        return on_order(server, pending, envelope, ACTION_REPORT, error);
    case PFLEET__ENVELOPE__BODY_CAPTURE:
    case PFLEET__ENVELOPE__BODY_CAPTURE_LEASE:
        return on_capture(server, pending, envelope, error);
    case PFLEET__ENVELOPE__BODY_CAPTURE_REPORT:
        if (access_check(server->access, key, ACTION_REPORT, error) == NULL) {
            return false;
        }
        relay_report(server->relay, key, envelope->capture_report);
        return true;
    default:
        return access_find(server->access, key, error) != NULL &&
               fail(error, ERROR_INVALID,
                    "the aggregator does not know this request\nhint: upgrade it");
    }
}

// Until the store has told which keys are revoked, a client may only say hello.
static bool check_not_revoked(const Server *server, const Request *request, GError **error)
{
    if (revocations_contain(server->revocations, &request->peer.key)) {
        return access_refuse_revoked(error);
    }
    return request->envelope->body_case == PFLEET__ENVELOPE__BODY_HELLO ||
           revocations_check_loaded(server->revocations, error);
}

// False if no request was waiting.
static bool serve_one(Server *server)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    Request request;

    if (!listener_receive(server->listener, arena, &request)) {
        return false;
    }
    PendingRequest pending = {server->listener, request.peer, request.envelope->request_id,
                              server->clock};
    if (!check_not_revoked(server, &request, &error) ||
        !dispatch(server, &pending, request.envelope, &error)) {
        complain_of_request(&pending, error);
    }
    return true;
}

bool server_run(Server *server, int stop_fd, GError **error)
{
    const int fds[] = {stop_fd, server->done_fd};

    while (!fd_is_readable(stop_fd)) {
        listener_wait(server->listener, fds, clock_monotonic_ns() + HOUSEKEEPING_NS);
        int64_t turn_end_ns = clock_monotonic_ns() + TURN_NS;
        while (serve_one(server) && clock_monotonic_ns() < turn_end_ns) {
        }
        eventfd_read(server->done_fd, &(eventfd_t){0});
        if (!write_queue_deliver(server->write_queue)) {
            maintenance_wake(server->maintenance); // it may be able to make room
        }
        workers_deliver(server->workers, server->pager);
        pager_expire(server->pager);
        relay_expire(server->relay);
        revocations_update(server->revocations);
        if (server->disk != NULL) {
            disk_monitor_update(server->disk);
        }
        if (!recover_from_full_disk(server, error)) {
            return false;
        }
        service_feed_watchdog();
    }
    revocations_flush(server->revocations);
    return true;
}
