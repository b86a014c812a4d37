#include "query/reply/counters.h"

#include <math.h>

#include "query/reply/figures.h"

bool counter_is_counted(const Pfleet__CounterRow *row)
{
    return row->status == PFLEET__STATUS__COUNTED;
}

bool counter_is_measured(const Pfleet__CounterTable *counters)
{
    return !counters->is_ratio && !counters->estimated;
}

bool counter_has_readings(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return counter_is_measured(counters) && row->status != PFLEET__STATUS__NOT_SUPPORTED;
}

const char *counter_status_name(Pfleet__Status status)
{
    return status == PFLEET__STATUS__COUNTED         ? "ok"
           : status == PFLEET__STATUS__NOT_SUPPORTED ? "not supported"
                                                     : "not counted";
}

double counter_rate(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return counter_is_counted(row) && !counters->is_ratio &&
                   (row->rate > 0 || wide_value(row->value) == 0)
               ? row->rate
               : NAN;
}

double counter_share_percent(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return counter_is_counted(row) && !counters->is_ratio
               ? percent_of(wide_value(row->value), wide_value(counters->total->value))
               : NAN;
}

double counter_counted_percent(const Pfleet__CounterRow *row)
{
    Sum enabled_ns = wide_value(row->enabled_ns);

    return enabled_ns > 0 ? percent_of(wide_value(row->running_ns), enabled_ns) : NAN;
}
