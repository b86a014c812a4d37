#include "cli/terminal/interrupt.h"

#include <sys/signalfd.h>

#include "base/files.h"

static const int interrupts[] = {SIGINT, SIGTERM};

static void (*cleanup)(void);

static bool is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

InterruptHold interrupt_hold(void)
{
    InterruptHold hold;
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(interrupts); i++) {
        if (!is_ignored(interrupts[i])) { // blocking would make even an ignored one pending
            sigaddset(&signals, interrupts[i]);
        }
    }
    pthread_sigmask(SIG_BLOCK, &signals, &hold.previous_mask);
    hold.fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return hold;
}

void interrupt_release(InterruptHold *hold)
{
    fd_close(&hold->fd);
    pthread_sigmask(SIG_SETMASK, &hold->previous_mask, NULL);
}

static void on_interrupt(int number)
{
    cleanup();
    raise(number);
}

void interrupt_set_cleanup(void (*function)(void))
{
    struct sigaction action = {.sa_handler = function != NULL ? on_interrupt : SIG_DFL,
                               .sa_flags = SA_RESETHAND};

    cleanup = function ?: cleanup;
    for (size_t i = 0; i < G_N_ELEMENTS(interrupts); i++) {
        if (!is_ignored(interrupts[i])) {
            sigaction(interrupts[i], &action, NULL);
        }
    }
}
