#include "store/sqlite/format/packing.h"

void put_sum(GString *output, Sum value)
{
    for (; value > UINT64_MAX; value >>= 7) {
        g_string_append_c(output, (char)(value | 0x80));
    }
    put_varint(output, (uint64_t)value);
}

Sum cursor_sum(Cursor *cursor)
{
    uint64_t low = 0;
    unsigned shift = 0;

    // Nearly all fit in 63 bits, which are much quicker to shift.
    for (const uint8_t *at = cursor->at; shift < 63 && at < cursor->at + cursor->left; shift += 7) {
        low |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) {
            cursor_take(cursor, (size_t)(at - cursor->at));
            return low;
        }
    }
    Sum value = 0;
    for (shift = 0; shift < 128; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (Sum)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}
