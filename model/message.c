#include "model/message.h"

#include "base/compress.h"
#include "base/error.h"

// An honest message needs at most 8 bytes a byte for its columns and about 20 for small
// submessages. Frees are never credited, which also bounds protobuf-c's quadratic merging.
enum {
    BUDGET_PER_BYTE = 32,
    BUDGET_BASE = 65536,
};
#define BUDGET_MAX (2 * GIB)

typedef struct {
    Arena *arena;
    size_t left;
} Budget;

void *message_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_alloc(arena, descriptor->sizeof_message);

    protobuf_c_message_init(descriptor, message);
    return message;
}

GBytes *message_pack(const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = g_malloc(size + 1);

    protobuf_c_message_pack(message, bytes);
    return g_bytes_new_take(bytes, size);
}

GBytes *message_compress(const ProtobufCMessage *message)
{
    g_autoptr(GBytes) packed = message_pack(message);

    return compress_bytes(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}

static void *budget_alloc(void *context, size_t size)
{
    Budget *budget = context;

    if (size > budget->left) {
        return NULL;
    }
    budget->left -= size;
    return arena_alloc(budget->arena, size);
}

static void budget_free(void *context, void *pointer)
{
}

void *message_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *bytes,
                     size_t size, GError **error)
{
    Budget budget = {arena, MIN(BUDGET_BASE + BUDGET_PER_BYTE * size, BUDGET_MAX)};
    ProtobufCAllocator allocator = {budget_alloc, budget_free, &budget};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, size, bytes);

    if (message == NULL) {
        error_set(error, ERROR_INVALID, "the data is not a well-formed %s", descriptor->short_name);
    }
    return message;
}

void *message_decompress(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                         const void *frame, size_t frame_size, size_t size_max, GError **error)
{
    g_autoptr(GBytes) packed = decompress_bytes(frame, frame_size, size_max, error);

    if (packed == NULL) {
        return NULL;
    }
    return message_unpack(arena, descriptor, g_bytes_get_data(packed, NULL),
                          g_bytes_get_size(packed), error);
}

void *message_copy(Arena *arena, const ProtobufCMessage *message, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(message);

    return message_unpack(arena, message->descriptor, g_bytes_get_data(packed, NULL),
                          g_bytes_get_size(packed), error);
}

Pfleet__Wide *wide_new(Arena *arena, Sum sum)
{
    Pfleet__Wide *wide = MESSAGE_NEW(arena, wide);

    wide->low = (uint64_t)sum;
    wide->high = (uint64_t)(sum >> 64);
    return wide;
}

Sum wide_value(const Pfleet__Wide *wide)
{
    return wide != NULL ? (Sum)wide->high << 64 | wide->low : 0;
}

static const ErrorCode reason_codes[] = {
    [PFLEET__REASON__TRY_LATER] = ERROR_FAILED, [PFLEET__REASON__NEVER] = ERROR_INVALID,
    [PFLEET__REASON__DENIED] = ERROR_DENIED,    [PFLEET__REASON__MISUSE] = ERROR_USAGE,
    [PFLEET__REASON__NO_DATA] = ERROR_NO_DATA,
};

Pfleet__Refusal refusal_from_error(const GError *error)
{
    Pfleet__Refusal refusal = PFLEET__REFUSAL__INIT;

    for (size_t reason = 0; reason < G_N_ELEMENTS(reason_codes); reason++) {
        if (error_is(error, reason_codes[reason])) {
            refusal.reason = (Pfleet__Reason)reason;
        }
    }
    refusal.message = error->message;
    return refusal;
}

void refusal_to_error(const Pfleet__Refusal *refusal, GError **error)
{
    bool known = (size_t)refusal->reason < G_N_ELEMENTS(reason_codes);

    error_set(error, known ? reason_codes[refusal->reason] : ERROR_FAILED, "%s", refusal->message);
}
