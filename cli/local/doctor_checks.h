// What this machine allows pfleet to do, and how to mend what it does not.
#pragma once

#include <glib.h>

typedef enum {
    CHECK_OK,
    CHECK_LIMITED, // pfleet works, with less
    CHECK_FAILED,
} CheckStatus;

typedef struct {
    const char *name;
    CheckStatus status;
    char *finding;
    char *remedy; // NULL if all is well
} DoctorCheck;

// An array of DoctorCheck. `key_path` names the aggregator to try, unless it is NULL.
GArray *doctor_checks_run(const char *key_path, const char *server);
