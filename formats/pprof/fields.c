#include "formats/pprof/fields.h"

#include <fcntl.h>

#include "base/error.h"
#include "formats/reader/import_file.h"

#define FIELD_SIZE_MAX (256 * MIB)

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED_64 = 1,
    WIRE_NESTED = 2,
    WIRE_FIXED_32 = 5,
    HEAD_SIZE_MAX = 20, // two varints
};

bool pprof_fail_malformed(GError **error)
{
    return fail(error, ERROR_INVALID,
                "it is not a profile, or it is pprof that was cut short" FORMATS_HINT);
}

// Reads a field up to its content, and gives the size of that.
static uint64_t read_head(Cursor *message, PprofField *field)
{
    uint64_t tag = cursor_varint(message);
    uint64_t wire_type = tag & 7;

    *field = (PprofField){.number = tag >> 3, .is_nested = wire_type == WIRE_NESTED};
    if (field->number != 0 && wire_type == WIRE_VARINT) {
        Cursor after = *message;
        field->value = cursor_varint(&after);
        return after.failed ? UINT64_MAX : message->left - after.left;
    }
    if (field->number != 0 && wire_type == WIRE_NESTED) {
        return cursor_varint(message);
    }
    if (field->number == 0 || (wire_type != WIRE_FIXED_64 && wire_type != WIRE_FIXED_32)) {
        cursor_fail(message);
    }
    return wire_type == WIRE_FIXED_64 ? 8 : 4;
}

bool pprof_field_next(Cursor *message, PprofField *field)
{
    if (message->left == 0) {
        return false;
    }
    uint64_t size = read_head(message, field);

    field->content = cursor_slice(message, size);
    return !message->failed;
}

bool pprof_field_numbers(Cursor message, uint64_t numbers[FIELD_NUMBERS])
{
    memset(numbers, 0, FIELD_NUMBERS * sizeof *numbers);
    for (PprofField field; pprof_field_next(&message, &field);) {
        if (field.number < FIELD_NUMBERS && !field.is_nested) {
            numbers[field.number] = field.value;
        }
    }
    return !message.failed;
}

bool pprof_fields_are_plausible(const char *bytes, size_t size)
{
    Cursor message = cursor_over(bytes, size);

    for (PprofField field; message.left > HEAD_SIZE_MAX;) {
        uint64_t content_size = read_head(&message, &field);
        if (message.failed || content_size > FIELD_SIZE_MAX) {
            return false;
        }
        cursor_take(&message, MIN(content_size, message.left));
    }
    return true;
}

// Also returns false, without an error, at the end of the input.
static bool stream_field(ImportInput *input, PprofField *field, GError **error)
{
    size_t available = 0;
    const char *bytes = input_peek(input, HEAD_SIZE_MAX, &available);
    Cursor head = cursor_over(bytes, available);

    if (available == 0) {
        return false;
    }
    uint64_t size = read_head(&head, field);
    if (head.failed || size == UINT64_MAX) {
        return input_check(input, error) && pprof_fail_malformed(error);
    }
    if (size > FIELD_SIZE_MAX) {
        return fail(error, ERROR_INVALID,
                    "one of its entries is past the %zu MiB that pprof's may have\n"
                    "hint: check that the file is a whole profile",
                    FIELD_SIZE_MAX / MIB);
    }
    input_skip(input, available - head.left);
    bytes = input_peek(input, size, &available);
    if (available < size) {
        return input_check(input, error) && pprof_fail_malformed(error);
    }
    field->content = cursor_over(bytes, size);
    input_skip(input, size);
    return true;
}

bool pprof_visit(const char *path, atomic_uint *percent, FieldVisitor visit, void *context,
                 GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        return fail_errno(error, "cannot open it");
    }
    g_autoptr(ImportInput) input = input_new(fd, percent);
    GError *failure = NULL;

    for (PprofField field; stream_field(input, &field, &failure);) {
        if (!visit(context, &field, error)) {
            return false;
        }
    }
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return false;
    }
    return input_check(input, error);
}
