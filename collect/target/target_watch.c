#include "collect/target/target_watch.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

// How often to look for an end that no descriptor announces.
#define CHECK_INTERVAL_NS (200 * NS_PER_MS)

// After the time limit, how long a command gets to end. A person can press Ctrl-C twice instead.
#define GRACE_NS (10 * NS_PER_SECOND)

struct TargetWatch {
    const Target *target;
    Child *child;
    int child_fd; // a pidfd, from Linux 5.3 on
    int signal_fd;
    int64_t limit_ns;
    int64_t next_check_ns;
    bool interrupted;
    bool timed_out;
    int status;
};

TargetWatch *target_watch_new(Target *target, char *const *argv, int signal_fd, GError **error)
{
    g_autoptr(TargetWatch) watch = g_new0(TargetWatch, 1);

    *watch = (TargetWatch){.target = target, .child_fd = -1, .signal_fd = signal_fd};
    if (argv[0] != NULL) {
        watch->child = child_fork(argv, error);
        if (watch->child == NULL) {
            return NULL;
        }
        target->command_pid = child_pid(watch->child);
        watch->child_fd = (int)syscall(SYS_pidfd_open, target->command_pid, 0);
    }
    return g_steal_pointer(&watch);
}

void target_watch_free(TargetWatch *watch)
{
    g_clear_pointer(&watch->child, child_free);
    fd_close(&watch->child_fd);
    g_free(watch);
}

bool target_watch_start(TargetWatch *watch, int64_t limit_ns, GError **error)
{
    bool must_check = watch->child != NULL ? watch->child_fd < 0 : watch->target->pids != NULL;

    watch->limit_ns = limit_ns > 0 ? clock_monotonic_ns() + limit_ns : INT64_MAX;
    watch->next_check_ns = must_check ? 0 : INT64_MAX;
    return watch->child == NULL || child_release(watch->child, error);
}

static bool any_running(const GArray *pids)
{
    for (size_t i = 0; i < pids->len; i++) {
        g_autofree char *status = file_read("/proc/%d/status", g_array_index(pids, pid_t, i));
        if (status != NULL &&
            (strstr(status, "\nState:\tZ") == NULL || strstr(status, "\nThreads:\t1\n") == NULL)) {
            return true;
        }
    }
    return false;
}

static bool target_has_ended(TargetWatch *watch)
{
    if (watch->child == NULL) {
        return !any_running(watch->target->pids);
    }
    if (!child_has_exited(watch->child)) {
        return false;
    }
    watch->status = watch->timed_out ? 0 : child_status(watch->child);
    return true;
}

// Returns whether there is a command to wait for.
static bool ask_to_end(TargetWatch *watch, bool *was_asked, int signal_number)
{
    if (watch->child != NULL) {
        child_signal(watch->child, *was_asked ? SIGKILL : signal_number);
    }
    *was_asked = true;
    return watch->child != NULL;
}

bool target_watch_wait(TargetWatch *watch, int fd, int64_t deadline_ns)
{
    struct pollfd fds[] = {{watch->signal_fd, POLLIN}, {watch->child_fd, POLLIN}, {fd, POLLIN}};
    struct signalfd_siginfo signal = {0};

    deadline_ns = MIN(deadline_ns, MIN(watch->limit_ns, watch->next_check_ns));
    poll(fds, G_N_ELEMENTS(fds), clock_timeout_ms(deadline_ns));
    if (fds[0].revents != 0 && read(watch->signal_fd, &signal, sizeof signal) > 0) {
        // The terminal has already sent its Ctrl-C to the command too.
        return ask_to_end(watch, &watch->interrupted, signal.ssi_code == SI_KERNEL ? 0 : SIGTERM);
    }
    int64_t now_ns = clock_monotonic_ns();
    bool check_is_due = now_ns >= watch->next_check_ns;
    if (check_is_due) {
        watch->next_check_ns = now_ns + CHECK_INTERVAL_NS;
    }
    if ((check_is_due || fds[1].revents != 0) && target_has_ended(watch)) {
        return false;
    }
    if (now_ns < watch->limit_ns) {
        return true;
    }
    watch->limit_ns = now_ns + GRACE_NS;
    return ask_to_end(watch, &watch->timed_out, SIGTERM);
}

bool target_watch_was_interrupted(const TargetWatch *watch)
{
    return watch->interrupted;
}

int target_watch_status(const TargetWatch *watch)
{
    return watch->status;
}

const Child *target_watch_child(const TargetWatch *watch)
{
    return watch->child;
}
