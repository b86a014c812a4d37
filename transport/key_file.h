// CURVE keys, and the one file that gives a client all that it needs to connect.
#pragma once

#include <string.h>

#include "base/units.h"
#include "transport/address.h"

typedef struct {
    uint8_t bytes[32];
} CurveKey;

typedef struct {
    CurveKey public_key;
    CurveKey secret_key;
} KeyPair;

typedef struct {
    AddressList servers; // at least one; all have the same key pair and let the same clients in
    CurveKey server_key;
    KeyPair own;
} KeyFile;

static inline bool curve_key_is_zero(const CurveKey *key)
{
    return memcmp(key, &(CurveKey){0}, sizeof *key) == 0;
}

// Keys are written in base64.
ShortText curve_key_format(const CurveKey *key);
bool curve_key_parse(const char *text, CurveKey *key, GError **error);

// For the reader of any file of keys: fails if this entry says that its format is a newer one.
bool key_entry_check_format(const char *key, const char *value, GError **error);

// `servers`, a list with commas, replaces the addresses in the file unless it is NULL.
bool key_file_read(const char *path, const char *servers, KeyFile *file, GError **error);

// The same key, for just one of its aggregators.
KeyFile key_file_narrow(const KeyFile *file, size_t index);
char *key_file_format(const KeyFile *file, const char *name, const char *role);
