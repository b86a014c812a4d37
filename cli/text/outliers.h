// Outliers as text, CSV or JSON.
#pragma once

#include "cli/text/answer.h"
#include "query/compare/outliers.h"

typedef struct {
    const Answer *answer; // its first profile is the one that was looked at
    const Peers *peers;
    const GArray *outliers;
    const GArray *sensitivities; // one for each of the peers' groups
    uint32_t top;                // so many hosts are shown; 0 means all
} OutlierReport;

void render_outliers(Canvas *canvas, const OutlierReport *report);

// "service=shop (20), db* (6)": the groups that are large enough to judge, or those that are not.
// NULL if there are none.
char *peers_describe(const Peers *peers, bool are_judged);
