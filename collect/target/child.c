#include "collect/target/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"

struct Child {
    char *name;
    pid_t pid;
    int channel; // carries "go" to the child, and exec's errno back
    bool exited;
    int status;
    struct rusage usage;
};

static G_NORETURN void run_child(char *const *argv, int channel)
{
    sigset_t none;
    char go = 0;

    if (read(channel, &go, 1) == 1) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execvp(argv[0], argv);
        send(channel, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(127);
}

static bool fail_to_run(const char *name, bool path_exists, int cause, GError **error)
{
    return fail(error, ERROR_FAILED, "cannot run '%s': %s\nhint: %s", name, g_strerror(cause),
                cause != ENOENT ? "check that it is an executable file"
                : path_exists   ? "its interpreter is missing: see its #! line"
                                : "check its name and $PATH; write ./NAME for a file here");
}

Child *child_fork(char *const *argv, GError **error)
{
    g_autofree char *path = g_find_program_in_path(argv[0]);
    int ends[2] = {-1, -1};

    // A mistyped command is caught here, before anything is changed, such as the previous
    // recording.
    if (path == NULL) {
        bool exists = strchr(argv[0], '/') != NULL && access(argv[0], F_OK) == 0;
        fail_to_run(argv[0], exists, exists ? EACCES : ENOENT, error);
        return NULL;
    }
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    auto_fd ours = ends[0];
    auto_fd theirs = ends[1];

    if (pid < 0) {
        error_set_errno(error, "cannot start %s", argv[0]);
        return NULL;
    }
    if (pid == 0) {
        close(ours);
        run_child(argv, theirs);
    }
    Child *child = g_new0(Child, 1);
    child->name = g_strdup(argv[0]);
    child->pid = pid;
    child->channel = g_steal_fd(&ours);
    return child;
}

void child_free(Child *child)
{
    fd_close(&child->channel);
    child_signal(child, SIGTERM);
    g_free(child->name);
    g_free(child);
}

pid_t child_pid(const Child *child)
{
    return child->pid;
}

bool child_release(Child *child, GError **error)
{
    auto_fd channel = g_steal_fd(&child->channel);
    int cause = 0;

    if (send(channel, "", 1, MSG_NOSIGNAL) == 1 && read(channel, &cause, sizeof cause) == 0) {
        return true;
    }
    return fail_to_run(child->name, true, cause != 0 ? cause : errno, error);
}

bool child_has_exited(Child *child)
{
    if (!child->exited && wait4(child->pid, &child->status, WNOHANG, &child->usage) != 0) {
        child->exited = true;
        int cause = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
        if (cause != 0 && cause != SIGINT && cause != SIGTERM && cause != SIGPIPE) {
            log_line("%s: %s", child->name, g_strsignal(cause));
        }
    }
    return child->exited;
}

void child_signal(Child *child, int signal_number)
{
    if (!child_has_exited(child)) {
        kill(child->pid, signal_number);
    }
}

int child_status(const Child *child)
{
    return WIFSIGNALED(child->status) ? 128 + WTERMSIG(child->status) : WEXITSTATUS(child->status);
}

const struct rusage *child_usage(const Child *child)
{
    return &child->usage;
}
