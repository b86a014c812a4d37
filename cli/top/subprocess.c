#include "cli/top/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files.h"

// What a message holds. Any other kind is an ErrorCode, and the message is that error's text.
enum {
    KIND_RESULT = -1,
    KIND_END = -2,
};

typedef struct {
    int32_t kind;
    uint32_t size;
} MessageHeader;

struct Subprocess {
    pid_t pid; // 0 once it has been waited for
    int fd;
    GByteArray *received; // less than one message, between calls
};

static bool send_message(int fd, int32_t kind, const void *bytes, size_t size)
{
    g_autoptr(FILE) file = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");

    return file != NULL &&
           fwrite(&(MessageHeader){kind, (uint32_t)size}, sizeof(MessageHeader), 1, file) == 1 &&
           (size == 0 || fwrite(bytes, size, 1, file) == 1) && fflush(file) == 0;
}

bool subprocess_send(int output_fd, GBytes *result, GError **error)
{
    g_autoptr(GBytes) owned = result;

    return send_message(output_fd, KIND_RESULT, g_bytes_get_data(owned, NULL),
                        g_bytes_get_size(owned)) ||
           fail_errno(error, "cannot send a result");
}

// The handlers that were inherited would redraw or restore the parent's screen.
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

G_NORETURN static void work(SubprocessJob job, void *context, int fd)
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

Subprocess *subprocess_start(SubprocessJob job, void *context, GError **error)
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
    return g_memdup2(&(Subprocess){pid, g_steal_fd(&read_fd), g_byte_array_new()},
                     sizeof(Subprocess));
}

int subprocess_fd(const Subprocess *process)
{
    return process != NULL ? process->fd : -1;
}

static bool take_messages(Subprocess *process, GPtrArray *results, GError **error)
{
    GByteArray *received = process->received;
    MessageHeader header;

    while (received->len >= sizeof header) {
        const uint8_t *bytes = received->data + sizeof header;
        memcpy(&header, received->data, sizeof header);
        if (received->len - sizeof header < header.size) {
            break;
        }
        if (header.kind != KIND_RESULT) {
            fd_close(&process->fd);
            return header.kind == KIND_END ||
                   fail(error, header.kind, "%.*s", (int)header.size, bytes);
        }
        g_ptr_array_add(results, g_bytes_new(bytes, header.size));
        g_byte_array_remove_range(received, 0, sizeof header + header.size);
    }
    return true;
}

bool subprocess_receive(Subprocess *process, GPtrArray *results, GError **error)
{
    uint8_t buffer[65536];

    if (subprocess_fd(process) < 0) {
        return true;
    }
    ssize_t size = read(process->fd, buffer, sizeof buffer);
    if (size > 0) {
        g_byte_array_append(process->received, buffer, (unsigned)size);
        return take_messages(process, results, error);
    }
    if (size < 0 && errno == EAGAIN) {
        return true;
    }
    fd_close(&process->fd);
    return fail(error, ERROR_FAILED,
                "a background process of pfleet died\nhint: `dmesg` shows whether memory ran out");
}

static bool stop(Subprocess *process, int wait_flags)
{
    if (process->fd >= 0) {
        kill(process->pid, SIGTERM);
        fd_close(&process->fd);
    }
    if (process->pid != 0 && TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, wait_flags)) != 0) {
        process->pid = 0;
    }
    return process->pid == 0;
}

bool subprocess_abandon(Subprocess *process)
{
    return stop(process, WNOHANG);
}

void subprocess_free(Subprocess *process)
{
    stop(process, 0);
    g_byte_array_unref(process->received);
    g_free(process);
}
