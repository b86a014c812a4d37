#include "query/reply/figures.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

double percent_of(Sum part, Sum whole)
{
    return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

double cores_of(const char *unit, double rate)
{
    return strcmp(unit, "ns") == 0 ? rate / NS_PER_SECOND : NAN;
}

double lost_percent(uint64_t lost, uint64_t selected, uint64_t all)
{
    return percent_of(lost, (Sum)MAX(selected, all) + lost);
}
