#include "http/query_pool.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "http/query_worker.h"

#define OUTPUT_SIZE_MAX (64 * MIB)
#define TIMEOUT_NS (2 * NS_PER_MINUTE) // this includes the wait for a turn

enum {
    RUNNING_MAX = 4
};

struct QueryPool {
    char *const *worker_arguments;
    int turns_fd; // a semaphore
    int stop_fd;
};

typedef struct {
    const QueryPool *pool;
    const QueryRoute *route;
    const GArray *parameters;
    int client_fd;
    int64_t deadline_ns;
} PooledQuery;

QueryPool *query_pool_new(char *const *worker_arguments)
{
    QueryPool pool = {
        .worker_arguments = worker_arguments,
        .turns_fd = eventfd(RUNNING_MAX, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC),
        .stop_fd = eventfd(0, EFD_CLOEXEC),
    };

    return g_memdup2(&pool, sizeof pool);
}

void query_pool_free(QueryPool *pool)
{
    fd_close(&pool->turns_fd);
    fd_close(&pool->stop_fd);
    g_free(pool);
}

void query_pool_stop(QueryPool *pool)
{
    eventfd_write(pool->stop_fd, 1);
}

static bool await_readable(const PooledQuery *query, int fd, GError **error)
{
    struct pollfd fds[] = {
        {fd, POLLIN}, {query->pool->stop_fd, POLLIN}, {query->client_fd, POLLRDHUP}};

    if (TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), clock_timeout_ms(query->deadline_ns))) <=
        0) {
        return fail(error, ERROR_FAILED,
                    "the query did not end in %s\nhint: ask for a shorter range or fewer hosts",
                    duration_format(TIMEOUT_NS).text);
    }
    return (fds[1].revents == 0 && fds[2].revents == 0) ||
           fail(error, ERROR_FAILED, "the query was cancelled\nhint: ask again");
}

static bool await_turn(const PooledQuery *query, GError **error)
{
    eventfd_t turn = 0;

    while (await_readable(query, query->pool->turns_fd, error)) {
        if (eventfd_read(query->pool->turns_fd, &turn) == 0) {
            return true;
        }
    }
    return false;
}

// The server blocks SIGTERM, but a worker must receive it, also when the server is killed.
static void prepare_child(void *unused)
{
    sigset_t none;

    sigemptyset(&none);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

// The program is started afresh, because a fork of a process with threads could deadlock.
static bool start_worker(const PooledQuery *query, GPid *pid, int *output_fd, GError **error)
{
    auto_fd request_fd = query_worker_encode_request(query->route, query->parameters, error);
    g_autofree char *title = g_strdup_printf("pfleet %s:", query->route->name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
                        G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES;

    g_strv_builder_add_many(builder, "/proc/self/exe", title, NULL);
    g_strv_builder_addv(builder, (const char **)query->pool->worker_arguments);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return request_fd >= 0 &&
           g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)argv, NULL, flags,
                                            prepare_child, NULL, request_fd, -1, -1, NULL, NULL, 0,
                                            pid, NULL, output_fd, NULL, error);
}

static bool read_output(const PooledQuery *query, int fd, GString *output, GError **error)
{
    char buffer[16384];

    while (await_readable(query, fd, error)) {
        ssize_t size = read(fd, buffer, sizeof buffer);
        if (size <= 0) {
            return size == 0 || fail_errno(error, "cannot read the answer");
        }
        if (g_string_append_len(output, buffer, size)->len > OUTPUT_SIZE_MAX) {
            return fail(error, ERROR_USAGE,
                        "the answer is over %zu MB\nhint: ask for less, with top or max-stacks",
                        OUTPUT_SIZE_MAX / MIB);
        }
    }
    return false;
}

static bool run_worker(const PooledQuery *query, GString *output, GError **error)
{
    auto_fd output_fd = -1;
    GPid pid = 0;
    int status = 0;

    if (!start_worker(query, &pid, &output_fd, error)) {
        return false;
    }
    bool is_whole = read_output(query, output_fd, output, error);
    if (!is_whole) {
        kill(pid, SIGTERM); // not SIGKILL, so that it stops the aggregator's work too
        fd_close(&output_fd);
    }
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return is_whole && query_worker_check_end(status, output->str, error);
}

GBytes *query_pool_run(QueryPool *pool, const QueryRoute *route, const GArray *parameters,
                       int client_fd, GError **error)
{
    g_autoptr(GString) output = g_string_new(NULL);
    PooledQuery query = {
        .pool = pool,
        .route = route,
        .parameters = parameters,
        .client_fd = client_fd,
        .deadline_ns = clock_monotonic_ns() + TIMEOUT_NS,
    };

    if (!await_turn(&query, error)) {
        return NULL;
    }
    bool succeeded = run_worker(&query, output, error);
    eventfd_write(pool->turns_fd, 1);
    return succeeded ? g_string_free_to_bytes(g_steal_pointer(&output)) : NULL;
}
