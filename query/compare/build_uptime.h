// A build that a host ran for only part of a range has a rate for that part, not for the whole.
#pragma once

#include "model/message.h"

#define TENURE_KEYS "host,time"

// Raises the rates of the shares in `reply` to those of the time in which each host ran what was
// selected. `timeline` is a table of that by TENURE_KEYS.
void tenure_correct_rates(Pfleet__Reply *reply, const Pfleet__Profile *timeline);
