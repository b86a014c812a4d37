#include "cli/charts/time_axis.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"

enum {
    TICK_SPACING_MIN = 110,
    TICK_HEIGHT = 4,
};

double time_axis_x(const TimeAxis *axis, int64_t moment_ns)
{
    double share = ((double)moment_ns - (double)axis->since_ns) /
                   MAX((double)(axis->until_ns - axis->since_ns), 1);

    return axis->x + axis->width * CLAMP(share, 0, 1);
}

static int64_t choose_step_ns(const TimeAxis *axis)
{
    static const int64_t steps_ms[] = {
        10,    20,    50,     100,    200,    500,     1000,    2000,    5000,     10000,
        30000, 60000, 120000, 300000, 600000, 1800000, 3600000, 7200000, 21600000, 43200000,
    };
    double least_ns = (double)(axis->until_ns - axis->since_ns) * TICK_SPACING_MIN / axis->width;

    for (size_t i = 0; i < G_N_ELEMENTS(steps_ms); i++) {
        if ((double)(steps_ms[i] * NS_PER_MS) >= least_ns) {
            return steps_ms[i] * NS_PER_MS;
        }
    }
    return ((int64_t)(least_ns / NS_PER_DAY) + 1) * NS_PER_DAY;
}

static ShortText format_tick(int64_t moment_ns, int64_t step_ns)
{
    ShortText whole = moment_format(moment_ns); // 2026-12-25 13:00:05
    const char *time = strchr(whole.text, ' ') + 1;

    if (step_ns < NS_PER_SECOND) {
        return short_printf("%s.%02d", time, (int)(moment_ns % NS_PER_SECOND / (10 * NS_PER_MS)));
    }
    if (step_ns >= NS_PER_DAY || (step_ns >= NS_PER_HOUR && strcmp(time, "00:00:00") == 0)) {
        return short_printf("%.10s", whole.text);
    }
    return short_printf("%.*s", step_ns < NS_PER_MINUTE ? 8 : 5, time);
}

static int64_t zone_offset_ns(int64_t moment_ns)
{
    struct tm local = {0};

    localtime_r(&(time_t){moment_ns / NS_PER_SECOND}, &local);
    return local.tm_gmtoff * NS_PER_SECOND;
}

void time_axis_draw(FILE *file, const TimeAxis *axis, double y, Colour colour)
{
    int64_t step_ns = choose_step_ns(axis);
    int64_t late_ns = (axis->since_ns % step_ns + zone_offset_ns(axis->since_ns)) % step_ns;

    svg_rectangle(file, (SvgBox){axis->x, y, axis->width, 1}, colour, NULL);
    // Unsigned, because the step past the last tick may pass the end of time.
    for (uint64_t at_ns = (uint64_t)axis->since_ns + (uint64_t)((step_ns - late_ns) % step_ns);
         at_ns <= (uint64_t)axis->until_ns; at_ns += (uint64_t)step_ns) {
        ShortText label = format_tick((int64_t)at_ns, step_ns);
        double x = time_axis_x(axis, (int64_t)at_ns);
        double width = (double)strlen(label.text) * SVG_LETTER_WIDTH;
        svg_rectangle(file, (SvgBox){x - 0.5, y, 1, TICK_HEIGHT + 1}, colour, NULL);
        svg_text(
            file,
            (SvgBox){x - width / 2, y + TICK_HEIGHT, width + 1, TIME_AXIS_HEIGHT - TICK_HEIGHT},
            colour, label.text);
    }
}
