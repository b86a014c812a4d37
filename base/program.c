#include "base/program.h"

#include <glib.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <sys/signalfd.h>

void program_init(const char *name)
{
    g_set_prgname(name);
    setlocale(LC_CTYPE, "C.UTF-8");
}

void program_keep_heap_small(void)
{
    mallopt(M_MMAP_THRESHOLD, 65536);
    mallopt(M_ARENA_MAX, 1);
}

int program_stop_signals(void)
{
    struct sigaction hangup;
    sigset_t signals;

    signal(SIGCHLD, SIG_DFL); // if it came ignored, children would leave no status
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    // A blocked signal is queued even when ignored, which would defeat nohup.
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}
