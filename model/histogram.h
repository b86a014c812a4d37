// Histograms, and how they travel as samples.
//
// A histogram is a SampleSeries whose event is HISTOGRAM_PREFIX and its name. Each stack is one
// frame, which names a bin; a row's count is of the values in that bin, and its weight is their
// sum.
#pragma once

#include "model/message.h"

#define HISTOGRAM_PREFIX "hist:"

// Values lie below this: 78 hours, or 256 TiB.
#define HISTOGRAM_LIMIT (UINT64_C(1) << 48)

enum {
    BUCKETS_PER_DOUBLING = 16,
    BIN_WORD_SIZE = 32,
};

// The name of the histogram that an event holds; NULL if it holds a profile.
const char *histogram_name(const char *event);

// Fails with ERROR_USAGE if the query sorts or selects by what only stacks have.
bool histogram_check_query(const Pfleet__Query *query, GError **error);

// A bucket is known by the least value in it. Up to 32 each value has its own.
uint64_t bucket_low(uint64_t value);
uint64_t bucket_high(uint64_t low); // where the next one starts
bool bucket_is_valid(uint64_t low);

// Stands for each of a bucket's values, to within 1/32; exactly if their mean gives them away.
uint64_t bucket_estimate(uint64_t low, uint64_t count, double mean);

// The values that are counted together. Its frame is "LOW[ KEY[ ERROR]]": "1536 openat ENOENT".
typedef struct {
    uint64_t low;
    char key[BIN_WORD_SIZE];   // the histogram's own, such as a system call; may be ""
    char error[BIN_WORD_SIZE]; // how it failed; may be "", and is if the key is
} Bin;

typedef struct {
    char text[3 * BIN_WORD_SIZE];
} BinFrame;

BinFrame bin_format(const Bin *bin);

// False if the frame names no bin.
bool bin_parse(const char *frame, Bin *bin);
