// The checks of `pfleet doctor`: what this machine allows pfleet to do, and how to fix what it does
// not.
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

// An array of DoctorCheck. Unless `key_path` is NULL, that key's aggregators are checked too.
GArray *doctor_checks_run(const char *key_path, const char *server);
