// CURVE keys, and the one file that gives a client all that it needs to connect.
#pragma once

#include "base/units.h"
#include "proto/address.h"

typedef struct {
    uint8_t bytes[32];
} CurveKey;

typedef struct {
    CurveKey public_key;
    CurveKey secret_key;
} KeyPair;

typedef struct {
    Address server;
    CurveKey server_key;
    KeyPair own;
} KeyFile;

// Keys are written in base64.
Short curve_key_format(const CurveKey *key);
bool curve_key_parse(const char *text, CurveKey *key, GError **error);

// `server`, unless NULL, replaces the address in the file.
bool key_file_read(const char *path, const char *server, KeyFile *file, GError **error);
char *key_file_format(const KeyFile *file, const char *name, const char *role);
