// --pid, --cgroup and --unit select stored data, or else name what to watch on this machine.
#pragma once

#include "collect/target/target.h"
#include "model/message.h"

bool query_names_target(const Pfleet__Query *query);

// Moves those selectors out of the query, into the target.
bool query_take_target(Pfleet__Query *query, Target *target, GError **error);
