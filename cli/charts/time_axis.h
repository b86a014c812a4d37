// The horizontal axis of an SVG chart over time, with ticks at round local times.
#pragma once

#include "cli/charts/svg.h"

enum {
    TIME_AXIS_HEIGHT = 24,
    TIME_AXIS_OVERHANG = 48, // of a label, past either end
};

typedef struct {
    int64_t since_ns;
    int64_t until_ns;
    double x;
    double width;
} TimeAxis;

// Where a moment lies. One outside the range lies at the nearer end.
double time_axis_x(const TimeAxis *axis, int64_t moment_ns);

// A line at `y`, with its ticks and their labels below it.
void time_axis_draw(FILE *file, const TimeAxis *axis, double y, Colour colour);
