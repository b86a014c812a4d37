// INI files: key files, the keyring and daemons' settings.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Receives each "key = value" in turn. Its error gets the file and line put before it.
typedef bool (*ConfigVisitor)(void *context, const char *key, const char *value, GError **error);

// Skips blank lines, [sections], and comments, which start with # or ; at the start of a line or
// after a space. Quotes around a value are dropped.
bool config_read(const char *path, ConfigVisitor visit, void *context, GError **error);
