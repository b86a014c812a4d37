// The fleet benchmark's load: what each host of a made-up fleet sends in each 10 s window. A batch
// depends only on the options, its host and its start. Not thread-safe.
#pragma once

#include "model/message.h"

enum {
    LOAD_HOSTS_MAX = 9000,
    LOAD_HOSTS_PER_SERVICE = 50,
    LOAD_SAMPLES_PER_BATCH = 1000,
};

#define LOAD_INTERVAL_NS (10 * NS_PER_SECOND)

typedef enum {
    NAMES_SERVICE, // shop17, with the label service=shop
    NAMES_IP,      // ip-10-0-3-17
    NAMES_GKE,     // gke-pool-a1b2-xkfj
} NameStyle;

typedef struct {
    uint32_t hosts;
    NameStyle names;
    bool is_hostile; // nearly every stack is new
    bool has_call_sites;
    uint64_t seed;
} LoadOptions;

typedef struct Load Load;

// Reads "service", "ip" or "gke". Fails with ERROR_USAGE.
bool name_style_parse(const char *text, NameStyle *style, GError **error);

Load *load_new(LoadOptions options);
void load_free(Load *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Load, load_free)

// Hosts are numbered from 0, one service after another.
ShortText load_host_name(const Load *load, uint32_t host);

// `start_ns` is a multiple of the interval. The batch is valid until the next call.
Pfleet__Batch *load_batch(Load *load, uint32_t host, int64_t start_ns);
