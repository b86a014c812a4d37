// The threads of a target, followed through its tracking records, for an event that has to watch
// the whole host on its behalf. Its size is fixed.
#pragma once

#include "collect/perf/record.h"
#include "collect/target/target.h"

typedef struct Family Family;

// `places` are the target's; see target_places().
Family *family_new(const Target *target, const GArray *places);
void family_free(Family *family);

// Takes every record that is not a sample, in order of time.
void family_follow(Family *family, const Record *record);

bool family_has(const Family *family, uint32_t tid);
