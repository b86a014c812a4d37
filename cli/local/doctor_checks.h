// What this machine allows pfleet to do, and how to mend what it does not.
#pragma once

#include <glib.h>

typedef enum {
    VERDICT_OK,
    VERDICT_LIMITED, // pfleet works, with less
    VERDICT_FAILED,
} Verdict;

typedef struct {
    const char *name;
    Verdict verdict;
    char *finding;
    char *remedy; // NULL if all is well
} Check;

// An array of Check. `key_path` names the aggregator to try, unless it is NULL.
GArray *checkup_run(const char *key_path, const char *server);
