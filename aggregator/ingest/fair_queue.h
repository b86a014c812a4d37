// A queue that is fair to those who fill it. Keys take turns, and so do the connections of a key.
// One connection's items stay in order. Not thread-safe.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Numbers that tell senders apart.
typedef struct {
    uint64_t key;
    uint64_t connection;
} SenderId;

typedef struct FairQueue FairQueue;

FairQueue *fair_queue_new(void);

// It must be empty.
void fair_queue_free(FairQueue *queue);

bool fair_queue_is_empty(const FairQueue *queue);
void fair_queue_push(FairQueue *queue, SenderId sender, void *item);

// NULL if it is empty.
void *fair_queue_pop(FairQueue *queue);
