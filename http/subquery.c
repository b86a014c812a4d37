#include "http/subquery.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

#define FLAGS_VARIABLE "PFLEET_SUBQUERY"
#define OUTPUT_SIZE_MAX (64 * MIB)
#define TIMEOUT_NS (2 * NS_PER_MINUTE) // in all, the wait for a turn included

enum {
    RUNNING_MAX = 4,
    STATUS_OF_ERRORS = 100, // plus an ErrorCode; the output is then the message
};

struct Subqueries {
    char *const *source_flags;
    int turns_fd; // a semaphore
    int stop_fd;
};

typedef struct {
    const Subqueries *all;
    int client_fd;
    int64_t deadline_ns;
} Subquery;

Subqueries *subqueries_new(char *const *source_flags)
{
    Subqueries subqueries = {
        .source_flags = source_flags,
        .turns_fd = eventfd(RUNNING_MAX, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC),
        .stop_fd = eventfd(0, EFD_CLOEXEC),
    };

    return g_memdup2(&subqueries, sizeof subqueries);
}

void subqueries_free(Subqueries *subqueries)
{
    fd_close(&subqueries->turns_fd);
    fd_close(&subqueries->stop_fd);
    g_free(subqueries);
}

void subqueries_stop(Subqueries *subqueries)
{
    eventfd_write(subqueries->stop_fd, 1);
}

static bool await_readable(const Subquery *query, int fd, GError **error)
{
    struct pollfd fds[] = {
        {fd, POLLIN}, {query->all->stop_fd, POLLIN}, {query->client_fd, POLLRDHUP}};

    if (TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), clock_timeout_ms(query->deadline_ns))) <=
        0) {
        return fail(error, ERROR_FAILED,
                    "the query did not end in %s\nhint: ask for a shorter range or fewer hosts",
                    duration_format(TIMEOUT_NS).text);
    }
    return (fds[1].revents == 0 && fds[2].revents == 0) ||
           fail(error, ERROR_FAILED, "the query was cancelled\nhint: ask again");
}

static bool await_turn(const Subquery *query, GError **error)
{
    eventfd_t turn = 0;

    while (await_readable(query, query->all->turns_fd, error)) {
        if (eventfd_read(query->all->turns_fd, &turn) == 0) {
            return true;
        }
    }
    return false;
}

// The server holds SIGTERM back, but a subquery must heed it, even if the server is killed.
static void prepare_child(void *unused)
{
    sigset_t none;

    sigemptyset(&none);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

// Flags name hosts and functions. Every user can read a process's arguments, but not its
// environment.
static GStrv environment_with(char *const *flags)
{
    g_autoptr(GString) line = g_string_new("--json");

    for (; *flags != NULL; flags++) {
        g_autofree char *quoted = g_shell_quote(*flags);
        g_string_append_printf(line, " %s", quoted);
    }
    return g_environ_setenv(g_get_environ(), FLAGS_VARIABLE, line->str, true);
}

static bool spawn(const Subqueries *all, const char *verb, char *const *flags, GPid *pid,
                  int *output_fd, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "/proc/self/exe", "pfleet", verb, NULL);
    g_strv_builder_addv(builder, (const char **)all->source_flags);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment = environment_with(flags);
    return g_spawn_async_with_pipes(NULL, argv, environment,
                                    G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
                                        G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
                                    prepare_child, NULL, pid, NULL, output_fd, NULL, error);
}

static bool read_output(const Subquery *query, int fd, GString *output, GError **error)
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

static bool check_status(int status, const char *verb, const GString *output, GError **error)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) >= STATUS_OF_ERRORS) {
        return fail(error, WEXITSTATUS(status) - STATUS_OF_ERRORS, "%s", output->str);
    }
    if (!g_spawn_check_wait_status(status, error)) {
        g_prefix_error(error, "the query failed: ");
        return error_hint(error, "run `pfleet %s` with the same flags to see why", verb);
    }
    return true;
}

static bool run(const Subquery *query, const char *verb, char *const *flags, GString *output,
                GError **error)
{
    auto_fd output_fd = -1;
    GPid pid = 0;
    int status = 0;

    if (!spawn(query->all, verb, flags, &pid, &output_fd, error)) {
        return false;
    }
    bool is_whole = read_output(query, output_fd, output, error);
    if (!is_whole) {
        kill(pid, SIGTERM); // not SIGKILL, so that it stops the aggregator's work too
        fd_close(&output_fd);
    }
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return is_whole && check_status(status, verb, output, error);
}

GBytes *subquery_run(Subqueries *subqueries, const char *verb, char *const *flags, int client_fd,
                     GError **error)
{
    Subquery query = {subqueries, client_fd, clock_monotonic_ns() + TIMEOUT_NS};
    g_autoptr(GString) output = g_string_new(NULL);

    if (!await_turn(&query, error)) {
        return NULL;
    }
    bool succeeded = run(&query, verb, flags, output, error);
    eventfd_write(subqueries->turns_fd, 1);
    return succeeded ? g_string_free_to_bytes(g_steal_pointer(&output)) : NULL;
}

bool subquery_is_this_process(void)
{
    return g_getenv(FLAGS_VARIABLE) != NULL;
}

GStrv subquery_complete_arguments(char **argv)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) flags = NULL;

    g_strv_builder_addv(words, (const char **)argv);
    if (subquery_is_this_process() &&
        g_shell_parse_argv(g_getenv(FLAGS_VARIABLE), NULL, &flags, NULL)) {
        g_strv_builder_addv(words, (const char **)flags);
    }
    return g_strv_builder_end(words);
}

int subquery_report(const GError *error)
{
    fputs(error->message, stdout);
    return STATUS_OF_ERRORS + (error->domain == PFLEET_ERROR ? error->code : ERROR_FAILED);
}
