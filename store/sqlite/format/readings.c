#include "store/sqlite/format/readings.h"

enum {
    STATUS_COUNT = PFLEET__STATUS__NOT_SUPPORTED + 1
};

// A varint of up to 128 bits.
static void put_sum(GString *output, Sum value)
{
    for (; value > UINT64_MAX; value >>= 7) {
        g_string_append_c(output, (char)(value | 0x80));
    }
    put_varint(output, (uint64_t)value);
}

static Sum cursor_sum(Cursor *cursor)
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

void series_reading_put(GString *list, const SeriesReading *series)
{
    put_varint(list, series->event);
    put_varint(list, series->blob);
    put_varint(list, (uint64_t)series->tree);
    put_varint(list, series->lost);
    put_varint(list, series->samples);
    put_varint(list, series->truncated);
    put_sum(list, series->weight);
}

bool series_reading_next(Cursor *list, SeriesReading *series)
{
    if (list->left == 0) {
        return false;
    }
    series->event = (uint32_t)cursor_varint(list);
    series->blob = (uint32_t)cursor_varint(list);
    series->tree = (int64_t)cursor_varint(list);
    series->lost = cursor_varint(list);
    series->samples = cursor_varint(list);
    series->truncated = cursor_varint(list);
    series->weight = cursor_sum(list);
    return !list->failed;
}

static void put_sum_difference(GString *list, Sum value, Sum base)
{
    put_sum(list, (value - base) << 1 ^ -((value - base) >> 127));
}

static Sum cursor_sum_difference(Cursor *list, Sum base)
{
    Sum folded = cursor_sum(list);

    return base + (folded >> 1 ^ -(folded & 1));
}

void counter_reading_put(GString *list, const CounterReading *counter, const CounterReading *before)
{
    put_varint(list, (uint64_t)counter->event * STATUS_COUNT + counter->status);
    put_sum(list, counter->value);
    put_sum_difference(list, counter->raw, counter->value);
    put_sum_difference(list, counter->enabled_ns, before->enabled_ns);
    put_sum_difference(list, counter->running_ns, counter->enabled_ns);
}

bool counter_reading_next(Cursor *list, CounterReading *counter)
{
    if (list->left == 0) {
        return false;
    }
    uint64_t head = cursor_varint(list);

    counter->event = (uint32_t)(head / STATUS_COUNT);
    counter->status = (Pfleet__Status)(head % STATUS_COUNT);
    counter->value = cursor_sum(list);
    counter->raw = cursor_sum_difference(list, counter->value);
    counter->enabled_ns = cursor_sum_difference(list, counter->enabled_ns);
    counter->running_ns = cursor_sum_difference(list, counter->enabled_ns);
    return !list->failed;
}
