// Building, packing and unpacking the messages of pfleet.proto. They live in arenas.
#pragma once

#include "base/arena.h"
#include "base/units.h"
#include "proto/pfleet.pb-c.h"

enum {
    PROTOCOL_VERSION = 2, // the newest that this program can read
    BATCH_FORMAT = 1,     // the same
};

// Limits on what is read from a peer or a file; docs/internals/protocol.md lists them.
#define FRAME_SIZE_MAX (16 * MIB)
#define BATCH_SIZE_MAX (16 * MIB)
#define REPLY_SIZE_MAX (512 * MIB)

// An empty message: MESSAGE_NEW(arena, row) is a Pfleet__Row.
#define MESSAGE_NEW(arena, name) message_new(arena, &pfleet__##name##__descriptor)
void *message_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

// Adds to a repeated field that nothing else has allocated.
#define MESSAGE_APPEND(arena, message, field, value)                                               \
    do {                                                                                           \
        __typeof__(*(message)->field) appended = (value);                                          \
        (message)->field =                                                                         \
            arena_grow(arena, (message)->field, (message)->n_##field, sizeof appended);            \
        (message)->field[(message)->n_##field++] = appended;                                       \
    } while (0)

GBytes *message_pack(const ProtobufCMessage *message);
GBytes *message_compress(const ProtobufCMessage *message);

// These three fail with ERROR_INVALID, also when decoding would take memory out of proportion to
// the input.
void *message_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *bytes,
                     size_t size, GError **error);
void *message_decompress(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                         const void *frame, size_t frame_size, size_t size_max, GError **error);
void *message_copy(Arena *arena, const ProtobufCMessage *message, GError **error);

Pfleet__Wide *wide_new(Arena *arena, Sum sum);
Sum wide_value(const Pfleet__Wide *wide); // NULL is 0

// An error as it crosses the wire, and back.
Pfleet__Refusal refusal_from_error(const GError *error);
void refusal_to_error(const Pfleet__Refusal *refusal, GError **error);
