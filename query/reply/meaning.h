// Some events, such as cache-misses, count different things on different kinds of CPU. A Reply then
// has one table for each kind, and an EventMeaning says which. Other events have NULL there.
#pragma once

#include "model/message.h"

// Whether the table that has this meaning covers only some of the reply's hosts.
bool meaning_is_partial(const Pfleet__EventMeaning *meaning);

// Whether two profiles are of one event with one meaning. A CPU of unknown kind matches any kind.
bool profiles_measure_alike(const Pfleet__Profile *first, const Pfleet__Profile *second);
