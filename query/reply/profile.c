#include "query/reply/profile.h"

#include <math.h>

#include "query/reply/figures.h"

double profile_percent(const Pfleet__Profile *profile, const Pfleet__Amount *amount)
{
    return percent_of(wide_value(amount->weight), wide_value(profile->total->weight));
}

const Pfleet__Amount *profile_ranked_amount(const Pfleet__Row *row, const ProfileStyle *style)
{
    return style->children ? row->children : row->self;
}

bool profile_shows(const Pfleet__Profile *profile, const Pfleet__Row *row,
                   const ProfileStyle *style)
{
    return profile_percent(profile, profile_ranked_amount(row, style)) >= style->percent_limit;
}

bool profile_has_cores(const Pfleet__Profile *profile)
{
    return cores_of(profile->unit, profile->total->rate) > 0;
}

double profile_row_cores(const Pfleet__Profile *profile, const Pfleet__Row *row,
                         const ProfileStyle *style)
{
    return profile_has_cores(profile)
               ? cores_of(profile->unit, profile_ranked_amount(row, style)->rate)
               : NAN;
}

// Rows come heaviest first, so those that are shown are the first.
size_t profile_count_shown(const Pfleet__Profile *profile, const ProfileStyle *style)
{
    size_t count = 0;

    while (count < profile->n_rows && profile_shows(profile, profile->rows[count], style)) {
        count++;
    }
    return count;
}

TreeWalk *profile_walk_tree(const Pfleet__Profile *profile, const ProfileStyle *style)
{
    double total = (double)wide_value(profile->total->weight);
    double weight_min = MIN(ceil(total * style->percent_limit / 100), 0x1p127);

    return tree_walk_new(profile->tree, (Sum)weight_min, style->top);
}
