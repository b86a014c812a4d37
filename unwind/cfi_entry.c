#include "unwind/cfi_entry.h"

#include <dwarf.h>

size_t cfi_entry_size(Cursor bytes)
{
    uint32_t length = cursor_u32(&bytes);

    // UINT32_MAX announces 64-bit DWARF, which no toolchain uses for frames.
    return length == 0 || length == UINT32_MAX ? 0 : length + sizeof length;
}

bool cfi_entry_is_function(Cursor bytes, CfiEntryPlace place, uint64_t *common_offset)
{
    cursor_u32(&bytes);
    uint32_t id = cursor_u32(&bytes);

    *common_offset = place.is_debug_frame ? id : place.offset + sizeof id - id;
    return id != (place.is_debug_frame ? UINT32_MAX : 0);
}

// What follows an entry's length and id.
static Cursor body_of(Cursor bytes)
{
    Cursor body = cursor_slice(&bytes, cfi_entry_size(bytes));

    cursor_u64(&body);
    return body;
}

static uint64_t take_encoded(Cursor *cursor, uint8_t encoding)
{
    unsigned format = encoding & 0x0f;

    switch (format) {
    case DW_EH_PE_absptr:
        return cursor_u64(cursor);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_signed_varint(cursor);
    case DW_EH_PE_udata2 ... DW_EH_PE_udata8:
        return cursor_unsigned(cursor, (size_t)2 << (format - DW_EH_PE_udata2));
    case DW_EH_PE_sdata2 ... DW_EH_PE_sdata8:
        return (uint64_t)cursor_signed(cursor, (size_t)2 << (format - DW_EH_PE_sdata2));
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_take_pointer(Cursor *cursor, uint8_t encoding, uint64_t address)
{
    return take_encoded(cursor, encoding) + ((encoding & 0x70) == DW_EH_PE_pcrel ? address : 0);
}

static bool parse_augmentation(Cursor data, const char *letters, CommonEntry *common)
{
    for (; *letters != '\0'; letters++) {
        if (*letters == 'R') {
            common->pointer_encoding = cursor_u8(&data);
        } else if (*letters == 'P') {
            take_encoded(&data, cursor_u8(&data));
        } else if (*letters == 'L') {
            cursor_u8(&data);
        } else if (*letters == 'S') {
            common->is_signal_frame = true;
        }
    }
    return !data.failed;
}

bool cfi_parse_common(Cursor bytes, CommonEntry *common)
{
    Cursor body = body_of(bytes);
    uint8_t version = cursor_u8(&body);
    const char *letters = cursor_string(&body);

    *common = (CommonEntry){.has_augmentation = letters[0] == 'z'};
    if (version >= 4) {
        cursor_take(&body, 2); // the sizes of addresses and segments
    }
    common->code_alignment = cursor_varint(&body);
    common->data_alignment = cursor_signed_varint(&body);
    common->return_register = version == 1 ? cursor_u8(&body) : cursor_varint(&body);
    if (letters[0] != '\0' &&
        (!common->has_augmentation ||
         !parse_augmentation(cursor_slice(&body, cursor_varint(&body)), letters + 1, common))) {
        return false;
    }
    common->program = body;
    return !body.failed && common->return_register < REGISTER_COUNT;
}

bool cfi_parse_function(Cursor bytes, CfiEntryPlace place, const CommonEntry *common,
                        FunctionEntry *function)
{
    Cursor body = body_of(bytes);

    function->start =
        cfi_take_pointer(&body, common->pointer_encoding, place.section_address + place.offset + 8);
    function->size = take_encoded(&body, common->pointer_encoding);
    if (common->has_augmentation) {
        cursor_take(&body, cursor_varint(&body));
    }
    function->program = body;
    return !body.failed;
}
