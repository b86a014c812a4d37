// Which verbs and flags a request may ask for. None names a file or a source, writes anything, or
// watches this machine.
#pragma once

#include "http/http.h"

bool api_has_verb(const char *verb);

// The command-line flags that an array of Parameter stands for. Fails with ERROR_USAGE.
GStrv api_flags(const GArray *parameters, GError **error);

// The same, but allows only what selects hosts and time.
GStrv api_host_flags(const GArray *parameters, GError **error);
