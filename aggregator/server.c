#include "aggregator/server.h"

#include "aggregator/dispatch.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/service.h"
#include "store/disk.h"

// A stream of requests may keep handshakes, replies and signals waiting for this long.
#define TURN_NS (20 * NS_PER_MS)
#define HOUSEKEEPING_NS (250 * NS_PER_MS)

// With less free space than this, the files that a start makes may not fit.
#define START_BYTES ((int64_t)MIB)

struct Server {
    AggregatorOptions *options;
    int lock_fd;
    bool started_on_full_disk;
    Backend backend;
    Handlers handlers;
    Listener *listener;
};

// The address is only the default for new key files, so on a full disk it can be saved later.
static bool save_address(const Server *server, GError **error)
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
    server->listener =
        listener_open(&options->listen, &keys, dispatch_check_key, &server->handlers, error);
    return server->listener != NULL && save_address(server, error);
}

static Server *server_new(AggregatorOptions *options, int lock_fd)
{
    Server *server = g_new0(Server, 1);
    Handlers *handlers = &server->handlers;

    server->options = options;
    server->lock_fd = lock_fd;
    server->started_on_full_disk = disk_space(options->state).free < START_BYTES;
    handlers->access = access_new(options->state);
    handlers->clock = fleet_clock_new(options->state, &options->retention);
    handlers->backend = &server->backend;
    handlers->pager = pager_new();
    handlers->registry = agent_registry_new(handlers->access);
    handlers->relay = capture_relay_new(handlers->registry);
    server->backend = (Backend){options, handlers->access, handlers->clock};
    return server;
}

// Nothing in the directory changes until it is locked and its database is of a known format.
Server *server_open(AggregatorOptions *options, GError **error)
{
    const char *state = options->state;
    int lock_fd = directory_make(state, error) ? directory_lock(state, error) : -1;

    if (lock_fd < 0) {
        return NULL;
    }
    g_autoptr(Server) server = server_new(options, lock_fd);
    bool is_open = backend_start(&server->backend, error) && start_listening(server, error);

    return is_open ? g_steal_pointer(&server) : NULL;
}

void server_close(Server *server)
{
    backend_stop(&server->backend);
    capture_relay_free(server->handlers.relay);
    agent_registry_free(server->handlers.registry);
    pager_free(server->handlers.pager);
    g_clear_pointer(&server->listener, listener_close);
    fleet_clock_free(server->handlers.clock);
    access_free(server->handlers.access);
    fd_close(&server->lock_fd);
    g_free(server);
}

// A store that was opened on a full disk may lock out other programs, such as `pfleet backup`. So
// it is opened again when there is space, at a moment when no query is under way.
static bool recover_from_full_disk(Server *server, GError **error)
{
    if (!server->started_on_full_disk || !workers_are_idle(server->backend.workers) ||
        disk_space(server->options->state).free < 2 * START_BYTES) {
        return true;
    }
    bool is_restarted = backend_restart(&server->backend, error);

    save_address(server, NULL);
    server->started_on_full_disk = false;
    return is_restarted;
}

static void serve_waiting_requests(Server *server)
{
    int64_t end_ns = clock_monotonic_ns() + TURN_NS;

    do {
        g_autoptr(Arena) arena = arena_new();
        Request request;
        if (!listener_receive(server->listener, arena, &request)) {
            return;
        }
        dispatch_request(&server->handlers, server->listener, &request);
    } while (clock_monotonic_ns() < end_ns);
}

bool server_run(Server *server, int stop_fd, GError **error)
{
    const int fds[] = {stop_fd, server->backend.done_fd};

    while (!fd_is_readable(stop_fd)) {
        listener_wait(server->listener, fds, clock_monotonic_ns() + HOUSEKEEPING_NS);
        serve_waiting_requests(server);
        backend_update(&server->backend, server->handlers.pager);
        pager_expire(server->handlers.pager);
        capture_relay_expire(server->handlers.relay);
        if (!recover_from_full_disk(server, error)) {
            return false;
        }
        service_feed_watchdog();
    }
    revocations_flush(server->backend.revocations);
    return true;
}
