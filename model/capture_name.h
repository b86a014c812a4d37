// What a capture may be called.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Where a capture can be named, this stands for the continuous data.
#define CAPTURE_NONE "none"

// A name needs no quoting anywhere. Fails with ERROR_USAGE.
bool capture_name_check(const char *name, GError **error);
