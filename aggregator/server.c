#include "aggregator/server.h"

#include <sys/eventfd.h>

#include "aggregator/complaint.h"
#include "aggregator/intake.h"
#include "aggregator/relay.h"
#include "aggregator/revocations.h"
#include "aggregator/store/upkeep.h"
#include "aggregator/upkeep.h"
#include "aggregator/workers.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/service.h"
#include "base/text.h"
#include "proto/batch_check.h"

// How long a stream of requests may keep handshakes, replies and signals waiting.
#define TURN_NS (20 * NS_PER_MS)
#define HOUSEKEEPING_NS (250 * NS_PER_MS)

struct Server {
    int lock_fd;
    int done_fd; // the intake or the workers have finished something
    Access *access;
    Revocations *revocations;
    Writer *writer;
    Intake *intake;
    Upkeep *upkeep;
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
    Store *store = store_open(path, STORE_FLEET, error);

    if (store != NULL) {
        store_set_retention(store, &options->retention);
    }
    return store;
}

static bool start_threads(Server *server, AggregatorOptions *options, GError **error)
{
    if (server->done_fd < 0) {
        return fail_errno(error, "cannot start the server's threads");
    }
    Store *store = open_store(options, error);
    if (store == NULL) {
        return false;
    }
    server->writer = writer_open(store);
    server->workers = workers_new(store, server->done_fd, error);
    server->upkeep = server->workers != NULL
                         ? upkeep_start(store, &options->retention, server->writer, error)
                         : NULL;
    return server->upkeep != NULL;
}

static bool start_listening(Server *server, const char *state, Address *address, GError **error)
{
    KeyPair keys;

    if (!keyring_server_keys(state, &keys, error)) {
        return false;
    }
    server->pager = pager_new();
    server->revocations = revocations_new(state, server->writer);
    server->access = access_new(state);
    server->registry = registry_new(server->access);
    server->relay = relay_new(server->registry);
    server->intake = intake_new(server->writer, server->access, server->done_fd);
    server->listener = listener_open(address, &keys, admit, server, error);
    return server->listener != NULL && keyring_set_address(state, address, error);
}

Server *server_open(AggregatorOptions *options, GError **error)
{
    const char *state = options->state;
    g_autoptr(Server) server = g_new0(Server, 1);

    // Nothing in the directory changes until it is ours and its database is one that we know.
    server->lock_fd = directory_make(state, error) ? directory_lock(state, error) : -1;
    server->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool is_open = server->lock_fd >= 0 && start_threads(server, options, error) &&
                   start_listening(server, state, &options->listen, error);
    return is_open ? g_steal_pointer(&server) : NULL;
}

void server_close(Server *server)
{
    g_clear_pointer(&server->upkeep, upkeep_stop);
    g_clear_pointer(&server->workers, workers_free);
    // After the readers, so that it folds the log in.
    g_clear_pointer(&server->writer, writer_close);
    g_clear_pointer(&server->revocations, revocations_free);
    g_clear_pointer(&server->intake, intake_free);
    g_clear_pointer(&server->pager, pager_free);
    g_clear_pointer(&server->relay, relay_free);
    g_clear_pointer(&server->registry, registry_free);
    g_clear_pointer(&server->listener, listener_close);
    g_clear_pointer(&server->access, access_free);
    fd_close(&server->done_fd);
    fd_close(&server->lock_fd);
    g_free(server);
}

static bool on_hello(Server *server, const Ticket *ticket, const Pfleet__Hello *hello,
                     GError **error)
{
    // Without a host it only asks for the time, which any key may.
    bool is_anonymous = hello->host.len == 0;
    const CurveKey *key = &ticket->peer.key;
    const Grant *grant = is_anonymous ? access_find(server->access, key, error)
                                      : access_check(server->access, key, ACTION_REPORT, error);
    g_autofree char *host =
        text_from_bytes(hello->host.data, MIN(hello->host.len, BATCH_HOST_NAME_MAX));

    if (grant == NULL ||
        (!is_anonymous && !access_check_host(server->access, grant, host, error))) {
        return false;
    }
    ticket_ack(ticket);
    if (!is_anonymous && hello->instance != 0) {
        registry_enrol(server->registry, ticket, host, hello);
    }
    return true;
}

static bool on_batch(Server *server, const Ticket *ticket, ProtobufCBinaryData frame,
                     GError **error)
{
    const Grant *grant = access_check(server->access, &ticket->peer.key, ACTION_REPORT, error);

    if (grant != NULL) {
        intake_add(server->intake, ticket, grant, frame);
    }
    return grant != NULL;
}

static bool on_cancel(Server *server, const Ticket *ticket, uint64_t query_id, GError **error)
{
    Ticket query = {ticket->listener, ticket->peer, query_id};

    if (access_check(server->access, &ticket->peer.key, ACTION_QUERY, error) == NULL) {
        return false;
    }
    workers_cancel(server->workers, &query);
    pager_cancel(server->pager, &query);
    ticket_ack(ticket);
    return true;
}

static bool on_order(Server *server, const Ticket *ticket, const Pfleet__Envelope *request,
                     Action action, GError **error)
{
    const Grant *grant = access_check(server->access, &ticket->peer.key, action, error);
    Order *order = grant != NULL ? order_new(request, grant, error) : NULL;

    if (order == NULL) {
        return false;
    }
    if (!order_writes(order)) {
        return workers_submit_order(server->workers, ticket, order, error);
    }
    intake_order(server->intake, ticket, order);
    return true;
}

static bool on_capture(Server *server, const Ticket *ticket, const Pfleet__Envelope *request,
                       GError **error)
{
    const Grant *grant = access_check(server->access, &ticket->peer.key, ACTION_CAPTURE, error);

    return grant != NULL &&
           (request->body_case == PFLEET__ENVELOPE__BODY_CAPTURE
                ? relay_start(server->relay, ticket, grant, request->capture, error)
                : relay_lease(server->relay, ticket, request->capture_lease, error));
}

// On success the ticket has been answered, or will be, or needs no answer.
static bool dispatch(Server *server, const Ticket *ticket, const Pfleet__Envelope *envelope,
                     GError **error)
{
    const CurveKey *key = &ticket->peer.key;

    switch (envelope->body_case) {
    case PFLEET__ENVELOPE__BODY_HELLO:
        return on_hello(server, ticket, envelope->hello, error);
    case PFLEET__ENVELOPE__BODY_BATCH:
        return on_batch(server, ticket, envelope->batch, error);
    case PFLEET__ENVELOPE__BODY_QUERY:
        return access_check(server->access, key, ACTION_QUERY, error) != NULL &&
               workers_submit(server->workers, ticket, envelope->query, error);
    case PFLEET__ENVELOPE__BODY_PAGE_AT:
        return access_check(server->access, key, ACTION_QUERY, error) != NULL &&
               pager_continue(server->pager, ticket, envelope->page_at, error);
    case PFLEET__ENVELOPE__BODY_CANCEL:
        return on_cancel(server, ticket, envelope->cancel, error);
    case PFLEET__ENVELOPE__BODY_RETIRE:
        return on_order(server, ticket, envelope, ACTION_RETIRE, error);
    case PFLEET__ENVELOPE__BODY_DELETE:
        return on_order(server, ticket, envelope, ACTION_DELETE, error);
    case PFLEET__ENVELOPE__BODY_ADD_SYMBOLS:
        return on_order(server, ticket, envelope, ACTION_ADD_SYMBOLS, error);
    case PFLEET__ENVELOPE__BODY_CAPTURE:
    case PFLEET__ENVELOPE__BODY_CAPTURE_LEASE:
        return on_capture(server, ticket, envelope, error);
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
    Ticket ticket = {server->listener, request.peer, request.envelope->request_id};
    if (!check_not_revoked(server, &request, &error) ||
        !dispatch(server, &ticket, request.envelope, &error)) {
        complain_of_request(&ticket, error);
    }
    return true;
}

void server_run(Server *server, int stop_fd)
{
    const int fds[] = {stop_fd, server->done_fd};

    while (!fd_is_readable(stop_fd)) {
        listener_wait(server->listener, fds, clock_monotonic_ns() + HOUSEKEEPING_NS);
        int64_t turn_end_ns = clock_monotonic_ns() + TURN_NS;
        while (serve_one(server) && clock_monotonic_ns() < turn_end_ns) {
        }
        eventfd_read(server->done_fd, &(eventfd_t){0});
        if (!intake_deliver(server->intake)) {
            upkeep_wake(server->upkeep); // it may be able to make room
        }
        workers_deliver(server->workers, server->pager);
        pager_expire(server->pager);
        relay_expire(server->relay);
        revocations_update(server->revocations);
        service_feed_watchdog();
    }
    revocations_flush(server->revocations);
}
