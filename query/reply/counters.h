// The figures of a CounterTable's rows, in any output format. What is unknown is NAN, never 0.
#pragma once

#include "model/message.h"

bool counter_is_counted(const Pfleet__CounterRow *row);

// Whether the table was read from counters. Ratios and estimates from samples are not.
bool counter_is_measured(const Pfleet__CounterTable *counters);

// Whether the row has a raw value, a time enabled and a time running.
bool counter_has_readings(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row);

// "ok", "not counted" or "not supported"
const char *counter_status_name(Pfleet__Status status);

// The row's value per second.
double counter_rate(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row);

// The row's share of the table's total.
double counter_share_percent(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row);

// The share of the time enabled for which the counter had the hardware.
double counter_counted_percent(const Pfleet__CounterRow *row);
