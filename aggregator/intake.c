#include "aggregator/intake.h"

#include "aggregator/store/store.h"
#include "base/clock.h"
#include "base/log.h"

// A commit waits for the disk, so it pays to gather this much time's batches into one.
#define COMMIT_INTERVAL_NS (100 * NS_PER_MS)

struct Intake {
    Store *store;
    GArray *waiting; // Ticket
    int64_t committed_ns;
    bool failing;
};

Intake *intake_open(const char *path, GError **error)
{
    Store *store = store_open(path, STORE_FLEET, error);

    if (store == NULL) {
        return NULL;
    }
    Intake *intake = g_new0(Intake, 1);
    intake->store = store;
    intake->waiting = g_array_new(false, false, sizeof(Ticket));
    return intake;
}

void intake_close(Intake *intake)
{
    store_close(intake->store);
    g_array_unref(intake->waiting);
    g_free(intake);
}

// The waiting batches share a transaction, and so its fate. A full disk is logged once.
static void answer_waiting(Intake *intake, const GError *failure)
{
    for (size_t i = 0; i < intake->waiting->len; i++) {
        const Ticket *ticket = &g_array_index(intake->waiting, Ticket, i);
        if (failure == NULL) {
            ticket_ack(ticket);
        } else {
            ticket_refuse(ticket, failure);
        }
    }
    g_array_set_size(intake->waiting, 0);
    if (intake->failing != (failure != NULL)) {
        log_line("%s", failure != NULL ? failure->message : "storing batches again");
    }
    intake->failing = failure != NULL;
}

void intake_add(Intake *intake, const Ticket *ticket, const Pfleet__Batch *batch)
{
    g_autoptr(GError) failure = NULL;

    g_array_append_vals(intake->waiting, ticket, 1);
    if (!store_add(intake->store, batch, &failure)) {
        answer_waiting(intake, failure);
    }
}

int64_t intake_due_ns(const Intake *intake)
{
    return intake->waiting->len > 0 ? intake->committed_ns + COMMIT_INTERVAL_NS : INT64_MAX;
}

void intake_commit(Intake *intake)
{
    g_autoptr(GError) failure = NULL;

    if (intake->waiting->len > 0) {
        store_commit(intake->store, &failure);
        intake->committed_ns = clock_monotonic_ns();
        answer_waiting(intake, failure);
    }
}
