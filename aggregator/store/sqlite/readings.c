#include "aggregator/store/sqlite/readings.h"

#include "aggregator/store/sqlite/packing.h"

enum {
    STATUS_COUNT = PFLEET__STATUS__NOT_SUPPORTED + 1
};

void series_reading_put(GString *list, const SeriesReading *series)
{
    put_varint(list, series->event);
    put_varint(list, series->lost);
    put_varint(list, series->samples);
    put_varint(list, (uint64_t)series->tree);
    put_varint(list, (uint64_t)series->blob);
}

bool series_reading_next(Cursor *list, SeriesReading *series)
{
    if (list->left == 0) {
        return false;
    }
    series->event = (uint32_t)cursor_varint(list);
    series->lost = cursor_varint(list);
    series->samples = cursor_varint(list);
    series->tree = (int64_t)cursor_varint(list);
    series->blob = (int64_t)cursor_varint(list);
    return !list->failed;
}

void counter_reading_put(GString *list, const CounterReading *counter, const CounterReading *before)
{
    put_varint(list, (uint64_t)counter->event * STATUS_COUNT + counter->status);
    put_varint(list, counter->value);
    put_difference(list, counter->raw, counter->value);
    put_difference(list, counter->enabled_ns, before->enabled_ns);
    put_difference(list, counter->running_ns, counter->enabled_ns);
}

bool counter_reading_next(Cursor *list, CounterReading *counter)
{
    if (list->left == 0) {
        return false;
    }
    uint64_t head = cursor_varint(list);

    counter->event = (uint32_t)(head / STATUS_COUNT);
    counter->status = (Pfleet__Status)(head % STATUS_COUNT);
    counter->value = cursor_varint(list);
    counter->raw = cursor_difference(list, counter->value);
    counter->enabled_ns = cursor_difference(list, counter->enabled_ns);
    counter->running_ns = cursor_difference(list, counter->enabled_ns);
    return !list->failed;
}
