// SIGINT and SIGTERM, for verbs that clean up before the signal ends them. A signal that was
// ignored when the program started stays ignored.
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd; // readable once a signal is pending
    sigset_t previous_mask;
} InterruptHold;

// Blocks both signals in this thread. One that arrives meanwhile takes effect on release.
InterruptHold interrupt_hold(void);
void interrupt_release(InterruptHold *hold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InterruptHold, interrupt_release)

// Sets what runs just before one of the signals ends the program, or nothing for NULL. It must be
// safe in a signal handler.
void interrupt_set_cleanup(void (*function)(void));
