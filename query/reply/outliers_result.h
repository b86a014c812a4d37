// What the maker and the views of an Outliers message share.
#pragma once

#include "model/message.h"

// PeerGroup.detectable_row_ratio is that of a row which is this part of a host.
#define OUTLIER_EXAMPLE_PART 0.05

enum {
    OUTLIER_GROUPS_NAMED_MAX = 6
};

// "service=shop (20), db* (6)": the groups that were judged, or those that were not. NULL if there
// are none.
char *outliers_describe_groups(const Pfleet__Outliers *outliers, bool are_judged);
