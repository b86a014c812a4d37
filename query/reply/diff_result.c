#include "query/reply/diff_result.h"

#include <math.h>
#include <string.h>

#include "query/reply/figures.h"
#include "query/reply/wording.h"

Pfleet__DiffBase *diff_base_from_reply(const Pfleet__Reply *base, Arena *arena)
{
    Pfleet__DiffBase *side = MESSAGE_NEW(arena, diff_base);

    side->since_ns = base->since_ns;
    side->until_ns = base->until_ns;
    side->hosts = base->hosts;
    side->n_hosts = base->n_hosts;
    side->missing_hosts = base->missing_hosts;
    side->n_missing_hosts = base->n_missing_hosts;
    side->notices = base->notices;
    side->n_notices = base->n_notices;
    side->capture = base->capture;
    return side;
}

Pfleet__Reply diff_base_as_reply(const Pfleet__Reply *reply)
{
    const Pfleet__DiffBase *side = reply->diff->base_side;
    Pfleet__Reply base = PFLEET__REPLY__INIT;

    base.since_ns = side->since_ns;
    base.until_ns = side->until_ns;
    base.hosts = side->hosts;
    base.n_hosts = side->n_hosts;
    base.missing_hosts = side->missing_hosts;
    base.n_missing_hosts = side->n_missing_hosts;
    base.notices = side->notices;
    base.n_notices = side->n_notices;
    base.capture = side->capture;
    return base;
}

bool reply_has_notice(const Pfleet__Reply *reply, const char *notice)
{
    for (size_t i = 0; i < reply->n_notices; i++) {
        if (strcmp(reply->notices[i], notice) == 0) {
            return true;
        }
    }
    return false;
}

bool basis_gives_rates(Pfleet__Basis basis, const Pfleet__Profile *base,
                       const Pfleet__Profile *next)
{
    return basis == PFLEET__BASIS__RATES && !base->is_gauge && !next->is_gauge;
}

DiffUnit diff_unit(const Pfleet__Diff *diff, const Pfleet__EventDiff *event)
{
    const Pfleet__Profile *profile = event->new_profile;
    double cores = cores_of(profile->unit, 1);

    if (!basis_gives_rates(diff->basis, event->base_profile, profile)) {
        return (DiffUnit){short_printf("%s", profile->unit), 1};
    }
    return cores > 0 ? (DiffUnit){short_printf("%s", load_name(profile->event)), cores}
                     : (DiffUnit){short_printf("%s/s", profile->unit), 1};
}

bool change_has_both_sides(const Pfleet__Change *change)
{
    return change->base_hosts > 0 && change->new_hosts > 0;
}

double change_ratio(const Pfleet__Change *change)
{
    return change_has_both_sides(change) ? change->new_value / change->base_value : NAN;
}
