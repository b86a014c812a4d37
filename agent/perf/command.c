#include "agent/perf/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

#define GRACE_NS (5 * NS_PER_SECOND)

struct Command {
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

Command *command_fork(char *const *argv, GError **error)
{
    int ends[2] = {-1, -1};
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
    Command *command = g_new0(Command, 1);
    command->name = g_strdup(argv[0]);
    command->pid = pid;
    command->channel = g_steal_fd(&ours);
    return command;
}

void command_free(Command *command)
{
    fd_close(&command->channel);
    command_stop(command, SIGTERM);
    g_free(command->name);
    g_free(command);
}

pid_t command_pid(const Command *command)
{
    return command->pid;
}

bool command_release(Command *command, GError **error)
{
    auto_fd channel = g_steal_fd(&command->channel);
    int cause = 0;

    if (send(channel, "", 1, MSG_NOSIGNAL) == 1 && read(channel, &cause, sizeof cause) == 0) {
        return true;
    }
    return fail(error, ERROR_FAILED, "cannot run '%s': %s\nhint: %s", command->name,
                g_strerror(cause != 0 ? cause : errno),
                cause == ENOENT ? "check its name and $PATH; write ./NAME for a file here"
                                : "check that it is an executable file");
}

static bool reap(Command *command, int flags)
{
    if (!command->exited) {
        command->exited = wait4(command->pid, &command->status, flags, &command->usage) != 0;
    }
    return command->exited;
}

bool command_has_exited(Command *command)
{
    return reap(command, WNOHANG);
}

void command_stop(Command *command, int signal_number)
{
    int64_t deadline_ns = clock_monotonic_ns() + GRACE_NS;

    if (!command_has_exited(command)) {
        kill(command->pid, signal_number);
    }
    while (!command_has_exited(command) && clock_monotonic_ns() < deadline_ns) {
        g_usleep(2000);
    }
    if (!command_has_exited(command)) {
        kill(command->pid, SIGKILL);
        reap(command, 0);
    }
}

int command_status(const Command *command)
{
    return WIFSIGNALED(command->status) ? 128 + WTERMSIG(command->status)
                                        : WEXITSTATUS(command->status);
}

const struct rusage *command_usage(const Command *command)
{
    return &command->usage;
}
