// The PMUs that sysfs describes, under a root such as PMU_ROOT.
#pragma once

#include "collect/events/event.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

// Starts an encoding for a PMU. False if there is no such PMU.
bool pmu_begin(const char *root, const char *pmu, EventEncoding *encoding);

// The PMUs that a name stands for: the one of that name, or else its numbered instances, such as
// uncore_imc_0 and uncore_imc_1 for "uncore_imc" or "imc".
GStrv pmu_instances(const char *root, const char *name);

// Applies "field=value", "field" or the name of one of the PMU's events.
bool pmu_apply_term(const char *root, const char *pmu, const char *term, EventEncoding *encoding,
                    GError **error);

// Gives the event one more encoding, from such terms. A named event may bring a scale and a unit.
bool pmu_encode(const char *root, const char *pmu, const char *const *terms, Event *event,
                GError **error);

// The names of a PMU's events.
GStrv pmu_event_names(const char *root, const char *pmu);

// Gives the event an encoding for each PMU that has an event of this name. False if none has, or if
// their counts cannot be added.
bool pmu_find_event(const char *root, const char *name, Event *event);

// On a hybrid CPU, turns a generic or raw encoding into one for each kind of core.
void pmu_spread_over_cores(const char *root, Event *event);
