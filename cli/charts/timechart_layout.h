// A timechart's numbers: the commands that get a colour, and each host's columns.
#pragma once

#include "query/reply/result.h"

enum {
    BANDS_MAX = 9, // the heaviest commands, and then all the others as one
    BAND_OTHERS = BANDS_MAX - 1,
};

typedef struct {
    int64_t since_ns;
    int64_t until_ns;
    double values[BANDS_MAX]; // in cores if the event measures time, else per second
    double total;
} ChartColumn;

typedef struct {
    const char *host;
    GArray *columns; // of ChartColumn, oldest first; none where the host has no samples
} ChartLane;

// Borrows the reply's text.
typedef struct {
    const char *commands[BANDS_MAX]; // NULL for a band that is not used
    GArray *lanes;                   // of ChartLane, by name, with web2 before web10
    double peak;                     // of the columns' totals
} Timechart;

Timechart timechart_lay_out(const Pfleet__Reply *reply, const Pfleet__Profile *profile);
void timechart_clear(Timechart *chart);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timechart, timechart_clear)
