// What a filter keeps, and the text that it judges by.
#pragma once

#include "store/plan.h"

enum {
    KEY_COUNT = KEY_SRCFILE + 1
};

// Fails once the query has been cancelled, or has passed its deadline.
bool filter_check_alive(const Filter *filter, GError **error);

// Globs can take any time, so these heed the deadline, past which nothing matches. The last heeds
// only the conditions on `keys`, whose values it takes by KeyId.
bool filter_matches(const Filter *filter, Globs globs, const char *text);
bool filter_keeps_host_info(const Filter *filter, const HostInfo *host_info);
bool filter_keeps(const Filter *filter, KeySet keys, const char *const values[static KEY_COUNT]);

// Whether an order names a host, and the key's globs `allowed`, which may be NULL, let it.
bool admin_request_names_host(Globs globs, GStrv allowed, const char *host);

// The name of a function that has no symbol.
char *unnamed_function_name(const char *dso, uint64_t start);

// The values of the keys pid and tid; "" if unknown. The idle thread's are 0, so it is told from
// an unknown one by its name.
typedef struct {
    Short pid;
    Short tid;
} ThreadValues;

ThreadValues thread_values(uint32_t pid, uint32_t tid, bool has_comm);
