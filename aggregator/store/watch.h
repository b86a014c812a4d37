// What a running query shares with the thread that waits for it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool is_cancelled; // set by the one who waits; the query then fails soon
    atomic_uint percent;      // set by the query: how far it is through its present pass
} Watch;
