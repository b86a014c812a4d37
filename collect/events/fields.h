// The fields of a tracepoint, as this host's kernel lays them out in a sample's raw payload.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint16_t offset;
    uint8_t size; // 1, 2, 4 or 8; 0 stands for no field
    bool is_signed;
} TracepointField;

// Finds a field that holds one integer or pointer. `tracepoint` is "system:name". An ERROR_USAGE
// suggests the nearest name and lists the fields.
bool field_find(const char *tracepoint, const char *name, TracepointField *field, GError **error);

// A signed field's value is sign-extended. False if the payload is too short to hold the field.
bool field_read(TracepointField field, const uint8_t *raw, size_t raw_size, uint64_t *value);

// "a, b, c": the names of all of a tracepoint's own fields, whatever their types.
char *fields_describe(const char *tracepoint);
