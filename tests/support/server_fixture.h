// The real pfleet-aggregator on a loopback port of its own choosing, and requests to send to it.
#pragma once

#include <stdio.h>

#include "tests/support/store_fixture.h"
#include "transport/keyring.h"
#include "transport/transport.h"

#define PATIENCE_NS (30 * NS_PER_SECOND)

typedef struct {
    char *state;
    GPid pid;
    FILE *log;
    Arena *arena;
} Fleet;

void fleet_start(Fleet *fleet);

// Gives the wait status.
int fleet_stop(Fleet *fleet, int signal);
void fleet_set_up(Fleet *fleet, const void *unused);
void fleet_tear_down(Fleet *fleet, const void *unused);

KeyFile stranger_key(const Fleet *fleet);
Link *connect_as(const Fleet *fleet, const char *name, Role role, const char *hosts);

Pfleet__Envelope *envelope_new(Fleet *fleet, Pfleet__Envelope__BodyCase body);

Pfleet__Envelope *hello(Fleet *fleet, const char *host);

// A batch with a sample in each of so many functions of long random names.
Pfleet__Envelope *batch_at(Fleet *fleet, int64_t start_ns, const char *host, size_t functions);
Pfleet__Envelope *batch(Fleet *fleet, const char *host, size_t functions);
Pfleet__Envelope *query(Fleet *fleet, const char *words);
Pfleet__Envelope *page_at(Fleet *fleet, const Pfleet__Envelope *asked, uint64_t offset);
Pfleet__Envelope *retire(Fleet *fleet, const char *glob);
Pfleet__Envelope *deletion(Fleet *fleet, const char *glob, bool confirmed);
Pfleet__Envelope *cancel(Fleet *fleet, const Pfleet__Envelope *asked);

Pfleet__Envelope *next_answer(Fleet *fleet, Link *link);
Pfleet__Envelope *exchange(Fleet *fleet, Link *link, Pfleet__Envelope *request);
const char *describe(const Pfleet__Envelope *answer);
const char *outcome(Fleet *fleet, Link *link, Pfleet__Envelope *request);
Pfleet__Reply *fetch(Fleet *fleet, Link *link, const char *words, size_t *page_count);
