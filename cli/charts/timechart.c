#include "cli/charts/timechart.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/charts/time_axis.h"
#include "cli/charts/timechart_layout.h"
#include "query/reply/figures.h"
#include "query/reply/wording.h"

enum {
    MARGIN = 12,
    PLOT_WIDTH = 1080,
    LINE_HEIGHT = 18,
    HEADER_LINES = 4, // with the legend
    NAME_LETTERS_MAX = 32,
    LEGEND_LETTERS_MAX = 15,
    SCALE_WIDTH = 108,
    LANE_GAP = 4,
    LANE_HEIGHT_MIN = 20,
    LANE_HEIGHT_MAX = 280,
    LANES_HEIGHT = 720, // unless that makes a lane too low or too high
    LANES_BETWEEN_AXES = 40,
};

enum {
    GROUND = 0xffffff,
    TEXT_COLOUR = 0x1c2128,
    FAINT = 0x616b78,
    LINE = 0xdfe3e8,
    IDLE = 0xeef1f5,
};

// These stand out on both a light and a dark background.
static const Colour bands[BANDS_MAX] = {
    0x3f83d8, 0xee8a34, 0x35a877, 0xd9534f, 0x9470d0, 0xe0bb38, 0x42b9cc, 0xe083b4, 0x939daa,
};

typedef struct {
    FILE *file;
    const Pfleet__Profile *profile;
    const Timechart *chart;
    TimeAxis axis;
    double lane_height;
    double top; // the value at the top of every lane
    double y;   // of what is drawn next
} TimechartPicture;

static ShortText format_value(const TimechartPicture *picture, double value)
{
    const Pfleet__Profile *profile = picture->profile;

    if (isnan(cores_of(profile->unit, 0))) {
        return rate_format(value);
    }
    return short_printf("%.*g %s", value < 1000 ? 3 : 6, value, load_name(profile->event));
}

// The round number above the peak, or the one just below it if only sampling error lies between.
static double round_top(double peak)
{
    static const double steps[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    double unit = peak > 0 ? pow(10, floor(log10(peak))) : 1;
    size_t i = 0;

    while (i + 1 < G_N_ELEMENTS(steps) && steps[i] * unit * 1.01 < peak) {
        i++;
    }
    return steps[i] * unit;
}

static void draw_line(TimechartPicture *picture, Colour colour, const char *text)
{
    svg_text(picture->file, (SvgBox){MARGIN, picture->y, picture->axis.x + PLOT_WIDTH, LINE_HEIGHT},
             colour, text);
    picture->y += LINE_HEIGHT;
}

static void draw_header(TimechartPicture *picture, const QueryResult *result, const char *title)
{
    const Pfleet__Reply *reply = result->reply;
    g_autofree char *hosts = reply_describe_hosts(result->reply, NULL);
    g_autofree char *samples = profile_describe(picture->profile);
    g_autofree char *source =
        g_strdup_printf("Source: %s, %s; hosts: %s", result->source,
                        moment_format_range(reply->since_ns, reply->until_ns).text, hosts);
    g_autofree char *summary = g_strconcat("Samples: ", samples, NULL);

    draw_line(picture, TEXT_COLOUR, title);
    draw_line(picture, FAINT, source);
    draw_line(picture, FAINT, summary);
}

static const char *band_name(const TimechartPicture *picture, size_t band)
{
    const char *name = picture->chart->commands[band];

    return name[0] != '\0' ? name : "[unknown]";
}

static void draw_legend(TimechartPicture *picture)
{
    double x = MARGIN;

    for (size_t band = 0; band < BANDS_MAX && picture->chart->commands[band] != NULL; band++) {
        const char *name = band_name(picture, band);
        double width = (double)(MIN(strlen(name) + 2, LEGEND_LETTERS_MAX) + 1) * SVG_LETTER_WIDTH;
        svg_rectangle(picture->file, (SvgBox){x, picture->y + 8, 10, 10}, bands[band], name);
        svg_text(picture->file, (SvgBox){x + 14, picture->y + 4, width, LINE_HEIGHT}, TEXT_COLOUR,
                 name);
        x += 16 + width;
    }
    picture->y += LINE_HEIGHT + MARGIN;
}

static void draw_column(const TimechartPicture *picture, const char *host,
                        const ChartColumn *column)
{
    double x = round(time_axis_x(&picture->axis, column->since_ns));
    double width = fmax(round(time_axis_x(&picture->axis, column->until_ns)) - x, 1);
    SvgBox box = {x, picture->y, width, picture->lane_height};
    g_autofree char *whole =
        g_strdup_printf("%s at %s: %s", host, moment_format(column->since_ns).text,
                        format_value(picture, column->total).text);

    svg_rectangle(picture->file, box, IDLE, whole);
    box.y += box.height;
    for (size_t band = 0; band < BANDS_MAX; band++) {
        if (column->values[band] > 0) {
            g_autofree char *part =
                g_strdup_printf("%s: %s; %s", band_name(picture, band),
                                format_value(picture, column->values[band]).text, whole);
            box.height = picture->lane_height * column->values[band] / picture->top;
            box.y -= box.height;
            svg_rectangle(picture->file, box, bands[band], part);
        }
    }
}

// As many marks as the lane has room for, from its top down.
static void draw_scale(const TimechartPicture *picture)
{
    int count = picture->lane_height >= 160 ? 5 : picture->lane_height >= 60 ? 2 : 1;
    double x = picture->axis.x + PLOT_WIDTH;

    for (int i = 0; i < count; i++) {
        double y = picture->y + picture->lane_height * i / count;
        svg_rectangle(picture->file, (SvgBox){x, y, 5, 1}, FAINT, NULL);
        svg_text(picture->file, (SvgBox){x + 8, y - LINE_HEIGHT / 2.0, SCALE_WIDTH, LINE_HEIGHT},
                 FAINT, format_value(picture, picture->top * (count - i) / count).text);
    }
}

static void draw_lane(TimechartPicture *picture, const ChartLane *lane, bool has_scale)
{
    double bottom = picture->y + picture->lane_height;

    svg_text(picture->file,
             (SvgBox){MARGIN, picture->y, picture->axis.x - 2 * MARGIN + 1, picture->lane_height},
             TEXT_COLOUR, lane->host);
    svg_rectangle(picture->file, (SvgBox){picture->axis.x, bottom, PLOT_WIDTH, 1}, LINE, NULL);
    for (guint i = 0; i < lane->columns->len; i++) {
        draw_column(picture, lane->host, &g_array_index(lane->columns, ChartColumn, i));
    }
    if (has_scale) {
        draw_scale(picture);
    }
    picture->y = bottom + LANE_GAP;
}

// A long chart repeats its axis, so that one is always in sight.
static void draw_lanes(TimechartPicture *picture)
{
    const GArray *lanes = picture->chart->lanes;

    for (guint i = 0; i < lanes->len && !ferror(picture->file); i++) {
        draw_lane(picture, &g_array_index(lanes, ChartLane, i),
                  i % LANES_BETWEEN_AXES == 0 || picture->lane_height >= 2 * LINE_HEIGHT);
        if ((i + 1) % LANES_BETWEEN_AXES == 0 || i + 1 == lanes->len) {
            time_axis_draw(picture->file, &picture->axis, picture->y - LANE_GAP, FAINT);
            picture->y += TIME_AXIS_HEIGHT;
        }
    }
}

static double names_width(const GArray *lanes)
{
    size_t letters = 4;

    for (guint i = 0; i < lanes->len; i++) {
        letters = MAX(letters, strlen(g_array_index(lanes, ChartLane, i).host));
    }
    return ceil((double)MIN(letters, NAME_LETTERS_MAX) * SVG_LETTER_WIDTH);
}

static void open_picture(const TimechartPicture *picture, const char *title)
{
    static const Colour dark[][2] = {
        {GROUND, 0x0f1217}, {TEXT_COLOUR, 0xe6e9ee}, {FAINT, 0x939daa},
        {LINE, 0x2a303a},   {IDLE, 0x20262f},
    };
    double lanes = picture->chart->lanes->len;

    svg_open(picture->file, picture->axis.x + PLOT_WIDTH + SCALE_WIDTH + MARGIN,
             3 * MARGIN + HEADER_LINES * LINE_HEIGHT + lanes * (picture->lane_height + LANE_GAP) +
                 ceil(lanes / LANES_BETWEEN_AXES) * TIME_AXIS_HEIGHT,
             title);
    for (size_t i = 0; i < G_N_ELEMENTS(dark); i++) {
        svg_darken(picture->file, dark[i][0], dark[i][1]);
    }
}

void render_timechart(FILE *file, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    const Pfleet__Profile *profile = reply->profiles[0];
    g_auto(Timechart) chart = timechart_lay_out(reply, profile);
    guint lane_height = LANES_HEIGHT / MAX(chart.lanes->len, 1);
    TimechartPicture picture = {
        .file = file,
        .profile = profile,
        .chart = &chart,
        .axis = {reply->since_ns, reply->until_ns, 2 * MARGIN + names_width(chart.lanes),
                 PLOT_WIDTH},
        .lane_height = CLAMP(lane_height, LANE_HEIGHT_MIN, LANE_HEIGHT_MAX),
        .top = round_top(chart.peak),
        .y = MARGIN,
    };
    g_autofree char *title = g_strdup_printf(
        "%s by command, in buckets of %s; a lane holds %s, and is blank where there are no samples",
        profile->event, duration_format((int64_t)reply->bucket_ns).text,
        format_value(&picture, picture.top).text);

    open_picture(&picture, title);
    draw_header(&picture, result, title);
    draw_legend(&picture);
    draw_lanes(&picture);
    svg_close(file);
}
