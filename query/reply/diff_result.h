// What every view of a Diff derives from it in the same way.
#pragma once

#include "model/message.h"

// These two convert between a Reply and the part of it that describes the base of a diff. The
// result shares the arrays of its argument. The second takes a reply that has a diff.
Pfleet__DiffBase *diff_base_from_reply(const Pfleet__Reply *base, Arena *arena);
Pfleet__Reply diff_base_as_reply(const Pfleet__Reply *reply);

bool reply_has_notice(const Pfleet__Reply *reply, const char *notice);

// Whether an event's amounts are per second. A gauge's never are.
bool basis_gives_rates(Pfleet__Basis basis, const Pfleet__Profile *base,
                       const Pfleet__Profile *next);

typedef struct {
    ShortText name; // "cores" or "count/s" for a rate, and the event's own unit for totals
    double factor;  // takes a value in the basis to that unit
} DiffUnit;

DiffUnit diff_unit(const Pfleet__Diff *diff, const Pfleet__EventDiff *event);

// False for a row such as that of a host which is on only one side.
bool change_has_both_sides(const Pfleet__Change *change);

// New over base. It is infinite for a row that appeared, and NAN without both sides.
double change_ratio(const Pfleet__Change *change);
