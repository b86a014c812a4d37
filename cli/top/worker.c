#include "cli/top/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files.h"

// What a message holds, if not the text of an error with this ErrorCode.
enum {
    KIND_RESULT = -1,
    KIND_END = -2,
};

typedef struct {
    int32_t kind;
    uint32_t size;
} Header;

struct Worker {
    pid_t pid; // 0 once it has been waited for
    int fd;
    GByteArray *received; // less than one message, between calls
};

static bool send_message(int fd, int32_t kind, const void *bytes, size_t size)
{
    g_autoptr(FILE) file = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");

    return file != NULL && fwrite(&(Header){kind, (uint32_t)size}, sizeof(Header), 1, file) == 1 &&
           (size == 0 || fwrite(bytes, size, 1, file) == 1) && fflush(file) == 0;
}

bool worker_send(int output_fd, GBytes *result, GError **error)
{
    g_autoptr(GBytes) owned = result;

    return send_message(output_fd, KIND_RESULT, g_bytes_get_data(owned, NULL),
                        g_bytes_get_size(owned)) ||
           fail_errno(error, "cannot send a result");
}

// The parent's handlers would redraw its screen, or give it up.
static void leave_terminal(void)
{
    auto_fd null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct sigaction action;
    sigset_t none;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(null_fd, fd);
    }
    for (int number = 1; number < SIGRTMIN; number++) {
        bool is_ignored = sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
        if (number == SIGTERM || (number != SIGPIPE && !is_ignored)) {
            signal(number, SIG_DFL);
        }
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

G_NORETURN static void work(WorkerJob job, void *context, int fd)
{
    GError *error = NULL;

    leave_terminal();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (job(context, fd, &error)) {
        send_message(fd, KIND_END, NULL, 0);
    } else {
        send_message(fd, error->domain == PFLEET_ERROR ? error->code : ERROR_FAILED, error->message,
                     strlen(error->message));
    }
    _exit(0);
}

Worker *worker_start(WorkerJob job, void *context, GError **error)
{
    int ends[2];

    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error)) {
        return NULL;
    }
    auto_fd read_fd = ends[0];
    auto_fd write_fd = ends[1];
    pid_t pid = fork();
    if (pid == 0) {
        fd_close(&read_fd);
        work(job, context, write_fd);
    }
    if (pid < 0) {
        error_set_errno(error, "cannot start a process");
        return NULL;
    }
    g_unix_set_fd_nonblocking(read_fd, true, NULL);
    return g_memdup2(&(Worker){pid, g_steal_fd(&read_fd), g_byte_array_new()}, sizeof(Worker));
}

int worker_fd(const Worker *worker)
{
    return worker != NULL ? worker->fd : -1;
}

static bool take_messages(Worker *worker, GPtrArray *results, GError **error)
{
    GByteArray *received = worker->received;
    Header header;

    while (received->len >= sizeof header) {
        const uint8_t *bytes = received->data + sizeof header;
        memcpy(&header, received->data, sizeof header);
        if (received->len - sizeof header < header.size) {
            break;
        }
        if (header.kind != KIND_RESULT) {
            fd_close(&worker->fd);
            return header.kind == KIND_END ||
                   fail(error, header.kind, "%.*s", (int)header.size, bytes);
        }
        g_ptr_array_add(results, g_bytes_new(bytes, header.size));
        g_byte_array_remove_range(received, 0, sizeof header + header.size);
    }
    return true;
}

bool worker_receive(Worker *worker, GPtrArray *results, GError **error)
{
    uint8_t buffer[65536];

    if (worker_fd(worker) < 0) {
        return true;
    }
    ssize_t size = read(worker->fd, buffer, sizeof buffer);
    if (size > 0) {
        g_byte_array_append(worker->received, buffer, (unsigned)size);
        return take_messages(worker, results, error);
    }
    if (size < 0 && errno == EAGAIN) {
        return true;
    }
    fd_close(&worker->fd);
    return fail(error, ERROR_FAILED,
                "a process of pfleet's died\nhint: see whether memory ran out, in `dmesg`");
}

static bool stop(Worker *worker, int wait_flags)
{
    if (worker->fd >= 0) {
        kill(worker->pid, SIGTERM);
        fd_close(&worker->fd);
    }
    if (worker->pid != 0 && TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, wait_flags)) != 0) {
        worker->pid = 0;
    }
    return worker->pid == 0;
}

bool worker_abandon(Worker *worker)
{
    return stop(worker, WNOHANG);
}

void worker_free(Worker *worker)
{
    stop(worker, 0);
    g_byte_array_unref(worker->received);
    g_free(worker);
}
