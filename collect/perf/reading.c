#include "collect/perf/reading.h"

#include "base/units.h"

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

void reading_add_in_turn(EventReading *place, const EventReading *now, const EventReading *before)
{
    uint64_t enabled_ns = growth(now->enabled_ns, before->enabled_ns);
    uint64_t running_ns = growth(now->running_ns, before->running_ns);
    Sum weighted = (Sum)place->enabled_ns * place->running_ns + (Sum)enabled_ns * running_ns;

    place->raw += growth(now->raw, before->raw);
    place->running_ns += running_ns;
    // The descriptors are read one after another, so their times enabled differ by the pauses in
    // between. Only that of one which ran agrees with its time running.
    place->enabled_ns = place->running_ns > 0 ? (uint64_t)(weighted / place->running_ns)
                                              : MAX(place->enabled_ns, enabled_ns);
    place->lost += growth(now->lost, before->lost);
}

void reading_add_in_parallel(EventReading *place, const EventReading *now,
                             const EventReading *before)
{
    EventReading alone = {0};

    reading_add_in_turn(&alone, now, before);
    reading_scale(&alone, true);
    reading_add(place, &alone);
}

void reading_limit_time(EventReading *place, uint64_t elapsed_ns)
{
    uint64_t excess_ns = growth(place->enabled_ns, elapsed_ns);

    place->enabled_ns -= excess_ns;
    place->running_ns = growth(place->running_ns, excess_ns);
}

void reading_scale(EventReading *place, bool can_multiplex)
{
    if (!can_multiplex || place->running_ns >= place->enabled_ns) {
        place->enabled_ns = place->running_ns;
        place->value = place->raw;
    } else if (place->running_ns > 0) {
        Sum scaled = (Sum)place->raw * place->enabled_ns / place->running_ns;
        place->value = (uint64_t)MIN(scaled, UINT64_MAX);
    }
}

void reading_add(EventReading *total, const EventReading *place)
{
    total->raw += place->raw;
    total->enabled_ns += place->enabled_ns;
    total->running_ns += place->running_ns;
    total->lost += place->lost;
    total->value += place->value;
}

uint64_t reading_multiply_count(uint64_t count, double factor)
{
    long double product = (long double)count * factor + 0.5L;

    return product < (long double)UINT64_MAX ? (uint64_t)product : UINT64_MAX;
}

bool reading_was_counted(const EventReading *reading)
{
    return reading->running_ns > 0 || reading->enabled_ns == 0;
}
