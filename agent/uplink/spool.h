// Batches on disk, from when they are made until the aggregator has acked them. Thread-safe.
//
// Each is one file, NUMBER.batch, holding the zstd frame that goes on the wire. So the file has a
// checksum, and any release can read another's. Files of other names are left alone.
#pragma once

#include <stdatomic.h>

#include "model/message.h"

typedef struct Spool Spool;

// Makes the directory if need be, and locks it. Past `size_max` the oldest batches are dropped.
Spool *spool_open(const char *directory, uint64_t size_max, GError **error);
void spool_close(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_close)

// Once this returns, the batch survives a power cut. It first stamps the batch with the count of
// dropped batches, and with this run's instance and clock. A batch that cannot be written is
// counted as dropped.
bool spool_add(Spool *spool, Pfleet__Batch *batch, GError **error);

// Tracks whether a group of batches has been delivered. Allocate it with g_atomic_rc_box_new0().
typedef struct {
    atomic_uint waiting;
    atomic_uint dropped; // grows before `waiting` shrinks
} DeliveryStatus;

// As spool_add(), and keeps `delivery` up to date, holding a reference to it meanwhile.
bool spool_add_tracked(Spool *spool, Pfleet__Batch *batch, DeliveryStatus *delivery,
                       GError **error);

// Between these two calls there is always a window that is not in the spool yet. If the second is
// never made, the next run's first call counts that window as a dropped batch.
void spool_begin_collecting(Spool *spool);
void spool_end_collecting(Spool *spool);

// The random number of this run, which its batches carry.
uint64_t spool_instance(const Spool *spool);

// Fills in the numbers of the oldest batches, and returns how many there are.
size_t spool_oldest(Spool *spool, uint64_t *numbers, size_t count_max);

// Fails with ERROR_INVALID if it will never be readable, as when it has just been dropped.
GBytes *spool_read(Spool *spool, uint64_t number, GError **error);

// While a batch's ack is awaited, a full spool drops other batches before it.
void spool_await_ack(Spool *spool, uint64_t number, bool is_awaited);

void spool_remove(Spool *spool, uint64_t number);

// Takes a batch that can never be stored out of the queue, and counts it as dropped. The latest
// such batch is kept as refused.batch. Returns false if the batch was gone already.
bool spool_set_aside(Spool *spool, uint64_t number);
