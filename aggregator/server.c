#include "aggregator/server.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "aggregator/access.h"
#include "aggregator/intake.h"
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
#define HOUSEKEEPING_NS NS_PER_SECOND

// Peers must not be able to fill the log.
#define COMPLAINT_INTERVAL_NS NS_PER_SECOND

#define RETIRE_SIZE_MAX (64 * KIB)

struct Server {
    int lock_fd;
    int done_fd; // the intake or the workers have finished something
    Access *access;
    Intake *intake;
    Workers *workers;
    Pager *pager;
    Listener *listener;
    int64_t next_complaint_ns;
};

static bool may_complain(Server *server)
{
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns < server->next_complaint_ns) {
        return false;
    }
    server->next_complaint_ns = now_ns + COMPLAINT_INTERVAL_NS;
    return true;
}

static bool admit(void *context, const CurveKey *key, const char *peer_address)
{
    Server *server = context;
    bool known = access_find(server->access, key, NULL) != NULL;

    if (!known && may_complain(server)) {
        log_line("refused an unknown key from %s", peer_address);
    }
    return known;
}

static bool open_parts(Server *server, const char *state, Address *address, GError **error)
{
    g_autofree char *path = g_build_filename(state, "fleet.db", NULL);
    KeyPair keys;

    if (server->done_fd < 0) {
        return fail_errno(error, "cannot start the server's threads");
    }
    // Nothing in the directory changes until it is ours and its database is one that we know.
    server->lock_fd = directory_make(state, error) ? directory_lock(state, error) : -1;
    server->intake = server->lock_fd >= 0 ? intake_open(path, server->done_fd, error) : NULL;
    server->workers = server->intake != NULL ? workers_new(path, server->done_fd, error) : NULL;
    if (server->workers == NULL || !keyring_server_keys(state, &keys, error)) {
        return false;
    }
    server->pager = pager_new();
    server->access = access_new(state);
    server->listener = listener_open(address, &keys, admit, server, error);
    return server->listener != NULL && keyring_set_address(state, address, error);
}

Server *server_open(const char *state, Address *address, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);

    server->lock_fd = -1;
    server->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return open_parts(server, state, address, error) ? g_steal_pointer(&server) : NULL;
}

void server_close(Server *server)
{
    g_clear_pointer(&server->workers, workers_free);
    g_clear_pointer(&server->intake,
                    intake_close); // after the readers, so that it folds the log in
    g_clear_pointer(&server->pager, pager_free);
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
    return true;
}

static bool on_batch(Server *server, const Ticket *ticket, ProtobufCBinaryData frame, Arena *arena,
                     GError **error)
{
    const Grant *grant = access_check(server->access, &ticket->peer.key, ACTION_REPORT, error);
    if (grant == NULL) {
        return false;
    }
    const Pfleet__Batch *batch = message_decompress(arena, &pfleet__batch__descriptor, frame.data,
                                                    frame.len, BATCH_SIZE_MAX, error);
    if (batch == NULL || !batch_check(batch, error)) {
        return false;
    }
    g_autofree char *host = batch_host_name(batch);
    if (!access_check_host(server->access, grant, host, error)) {
        return false;
    }
    intake_add(server->intake, ticket, frame);
    return true;
}

static bool on_retire(Server *server, const Ticket *ticket, const Pfleet__Retire *retire,
                      GError **error)
{
    const Grant *grant = access_check(server->access, &ticket->peer.key, ACTION_RETIRE, error);

    if (grant == NULL) {
        return false;
    }
    if (protobuf_c_message_get_packed_size(&retire->base) > RETIRE_SIZE_MAX) {
        return fail(error, ERROR_INVALID, "the list of hosts is past 64 KiB\nhint: use globs");
    }
    intake_retire(server->intake, ticket, retire, grant->hosts);
    return true;
}

// On success the ticket has been answered, or will be.
static bool dispatch(Server *server, const Ticket *ticket, const Pfleet__Envelope *envelope,
                     Arena *arena, GError **error)
{
    const CurveKey *key = &ticket->peer.key;

    switch (envelope->body_case) {
    case PFLEET__ENVELOPE__BODY_HELLO:
        return on_hello(server, ticket, envelope->hello, error);
    case PFLEET__ENVELOPE__BODY_BATCH:
        return on_batch(server, ticket, envelope->batch, arena, error);
    case PFLEET__ENVELOPE__BODY_QUERY:
        return access_check(server->access, key, ACTION_QUERY, error) != NULL &&
               workers_submit(server->workers, ticket, envelope->query, error);
    case PFLEET__ENVELOPE__BODY_PAGE_AT:
        return access_check(server->access, key, ACTION_QUERY, error) != NULL &&
               pager_continue(server->pager, ticket, envelope->page_at, error);
    case PFLEET__ENVELOPE__BODY_RETIRE:
        return on_retire(server, ticket, envelope->retire, error);
    default:
        return access_find(server->access, key, error) != NULL &&
               fail(error, ERROR_INVALID,
                    "the aggregator does not know this request\nhint: upgrade it");
    }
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
    if (!dispatch(server, &ticket, request.envelope, arena, &error)) {
        ticket_refuse(&ticket, error);
        if (may_complain(server)) {
            log_line("refused a request: %s", error->message);
        }
    }
    return true;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

void server_run(Server *server, int stop_fd)
{
    const int fds[] = {stop_fd, server->done_fd};

    while (!is_readable(stop_fd)) {
        listener_wait(server->listener, fds, clock_monotonic_ns() + HOUSEKEEPING_NS);
        int64_t turn_end_ns = clock_monotonic_ns() + TURN_NS;
        while (serve_one(server) && clock_monotonic_ns() < turn_end_ns) {
        }
        eventfd_read(server->done_fd, &(eventfd_t){0});
        intake_deliver(server->intake);
        workers_deliver(server->workers, server->pager);
        pager_expire(server->pager);
        service_feed_watchdog();
    }
}
