// A host's name and labels, as people type them. Mistakes are ERROR_USAGE.
#pragma once

#include <glib.h>
#include <stdbool.h>

bool host_name_check(const char *name, GError **error);

// Adds a copy of "KEY=VALUE", in place of any label with the same key.
bool host_labels_add(GPtrArray *labels, const char *label, GError **error);
