#include "aggregator/backend.h"

#include <sys/eventfd.h>

#include "aggregator/jobs/default_size.h"
#include "base/files.h"
#include "base/log.h"
#include "store/disk.h"
#include "store/maintenance.h"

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

static Store *open_file(Retention *retention, const char *state, GError **error)
{
    g_autofree char *path = g_build_filename(state, "fleet.db", NULL);
    g_autoptr(Store) store = store_open(path, STORE_FLEET, error);

    if (store == NULL ||
        (retention->size_max == 0 && !default_size_load(state, &retention->size_max, error))) {
        return NULL;
    }
    store_set_retention(store, retention);
    return g_steal_pointer(&store);
}

static bool start_threads(Backend *backend, GError **error)
{
    AggregatorOptions *options = backend->options;
    Retention *retention = &options->retention;
    bool is_file = !options->store.is_clickhouse;
    Store *store = is_file ? open_file(retention, options->state, error)
                           : open_cluster(&options->store.clickhouse, options->state, error);

    if (store == NULL) {
        return false;
    }
    FairShare *fair_share = is_file ? fair_share_open(options->state, retention) : NULL;

    backend->writer = writer_open(store);
    backend->revocations = revocations_new(options->state, backend->writer);
    backend->write_queue =
        write_queue_new(backend->writer, backend->access, fair_share, backend->done_fd);
    backend->workers = workers_new(store, options->query_memory, backend->done_fd, error);
    if (backend->workers == NULL) {
        return false;
    }
    backend->maintenance =
        maintenance_start(store, retention, backend->writer, backend->clock, error);
    return backend->maintenance != NULL;
}

static void stop_threads(Backend *backend)
{
    g_clear_pointer(&backend->maintenance, maintenance_stop);
    g_clear_pointer(&backend->workers, workers_free);
    // The writer closes after the readers, because only the last handle can remove SQLite's log.
    g_clear_pointer(&backend->writer, writer_close);
    g_clear_pointer(&backend->revocations, revocations_free);
}

bool backend_start(Backend *backend, GError **error)
{
    const AggregatorOptions *options = backend->options;

    backend->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (backend->done_fd < 0) {
        return fail_errno(error, "cannot start the server's threads");
    }
    if (!start_threads(backend, error)) {
        return false;
    }
    if (!options->store.is_clickhouse) {
        backend->disk = disk_monitor_new(options->state, options->retention.size_max);
    }
    return true;
}

void backend_stop(Backend *backend)
{
    stop_threads(backend);
    g_clear_pointer(&backend->write_queue, write_queue_free);
    g_clear_pointer(&backend->disk, disk_monitor_free);
    fd_close(&backend->done_fd);
}

bool backend_restart(Backend *backend, GError **error)
{
    stop_threads(backend);
    write_queue_deliver(backend->write_queue);
    g_clear_pointer(&backend->write_queue, write_queue_free);
    return start_threads(backend, error);
}

void backend_update(Backend *backend, Pager *pager)
{
    eventfd_read(backend->done_fd, &(eventfd_t){0});
    if (!write_queue_deliver(backend->write_queue)) {
        maintenance_wake(backend->maintenance); // it may be able to make room
    }
    workers_deliver(backend->workers, pager);
    revocations_update(backend->revocations);
    if (backend->disk != NULL) {
        disk_monitor_update(backend->disk);
    }
}

Pfleet__StoreStatus *backend_status(const Backend *backend, Arena *arena)
{
    Pfleet__StoreStatus *status = MESSAGE_NEW(arena, store_status);
    g_autofree char *shortage = NULL;

    if (backend->disk != NULL) {
        status->size_max = backend->options->retention.size_max;
        status->disk_free = (uint64_t)disk_space(backend->options->state).free;
        shortage = disk_monitor_problem(backend->disk);
    }
    const char *problem = shortage ?: write_queue_problem(backend->write_queue);

    status->trouble = arena_strdup(arena, problem ?: "");
    return status;
}
