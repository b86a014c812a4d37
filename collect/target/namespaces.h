// What the pid and cgroup namespaces of this process let it collect.
#pragma once

#include "collect/target/target.h"

// Fails, with the remedy, if the target's tasks or cgroups could not be named from here.
bool namespaces_check(const Target *target, GError **error);

// Whether the target is the host, and the host is a container that has booted an init of its own.
// Samples of the rest of the machine are then left out.
bool namespaces_confine(const Target *target);

// The notice for a collector that is confined in that way.
#define NAMESPACES_CONFINED_NOTICE                                                                 \
    "this host is a container: only its own processes are sampled, but counters cover the whole "  \
    "machine; to sample all of it, run pfleet outside the container"
