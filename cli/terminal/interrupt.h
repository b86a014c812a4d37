// SIGINT and SIGTERM, for verbs that tidy up before they die of them. One that is ignored stays so.
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd; // readable once a signal waits
    sigset_t previous_mask;
} InterruptHold;

// Holds both back from this thread. One that came meanwhile takes effect on release.
InterruptHold interrupt_hold(void);
void interrupt_release(InterruptHold *hold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InterruptHold, interrupt_release)

bool interrupt_is_waiting(const InterruptHold *hold);

// What to do just before dying, which must be safe in a signal handler; NULL for nothing.
void interrupt_set_last_act(void (*act)(void));
