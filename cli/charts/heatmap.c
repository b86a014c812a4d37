#include "cli/charts/heatmap.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/charts/time_axis.h"
#include "query/reply/distribution.h"
#include "query/reply/wording.h"

#define TEXT_COLOUR 0x222222
#define FAINT_INK 0x666666
#define GROUND 0xf6f6f6
#define GRID 0xe2e2e2

enum {
    WIDTH = 1200,
    LEFT = 110,
    TOP = 72,
    PLOT_WIDTH = WIDTH - LEFT - TIME_AXIS_OVERHANG,
    PLOT_HEIGHT = 480,
    LINE_HEIGHT = 18,
    HEIGHT = TOP + PLOT_HEIGHT + TIME_AXIS_HEIGHT + 2 * LINE_HEIGHT,
    LEGEND_STEPS = 5,
    ROWS_PER_DOUBLING = 4,
};

// Rows are numbered from the value 0 up. Each value up to 8 has a row of its own.
typedef struct {
    FILE *file;
    const Pfleet__HistogramTable *table;
    TimeAxis axis;
    int64_t step_ns;
    unsigned first_row;
    unsigned end_row;
    uint64_t most; // the largest count in any cell
} Heatmap;

typedef struct {
    unsigned row;
    uint64_t count;
} HeatCell;

static unsigned row_of(uint64_t value)
{
    unsigned shift = g_bit_storage(value / (2 * ROWS_PER_DOUBLING) * 2 + 1) - 1;

    return shift * ROWS_PER_DOUBLING + (unsigned)(value >> shift);
}

static uint64_t row_low(unsigned row)
{
    unsigned shift = MAX(row / ROWS_PER_DOUBLING, 1) - 1;

    return (uint64_t)(row - shift * ROWS_PER_DOUBLING) << shift;
}

// Adds up the buckets from *at on that share a row, and moves past them.
static HeatCell take_cell(const Pfleet__Histogram *column, size_t *at)
{
    HeatCell cell = {row_of(column->low[*at])};

    while (*at < column->n_low && row_of(column->low[*at]) == cell.row) {
        cell.count += column->count[(*at)++];
    }
    return cell;
}

// The first and last rows are rounded out to powers of two.
static void measure(Heatmap *map)
{
    map->first_row = UINT_MAX;
    for (size_t i = 0; i < map->table->n_rows; i++) {
        for (size_t at = 0; at < map->table->rows[i]->n_low;) {
            HeatCell cell = take_cell(map->table->rows[i], &at);
            unsigned doubling = cell.row - cell.row % ROWS_PER_DOUBLING;
            map->first_row = MIN(map->first_row, doubling);
            map->end_row = MAX(map->end_row, doubling + ROWS_PER_DOUBLING);
            map->most = MAX(map->most, cell.count);
        }
    }
}

// The y coordinate of the row's lower edge.
static double y_of(const Heatmap *map, unsigned row)
{
    return TOP + PLOT_HEIGHT * (double)(map->end_row - row) / (map->end_row - map->first_row);
}

// The shade is logarithmic, so that one slow request shows beside a million quick ones.
static Colour shade_of(const Heatmap *map, uint64_t count)
{
    double share = map->most > 1 ? log((double)MAX(count, 1)) / log((double)map->most) : 0.5;

    return share < 0.5 ? colour_mix(0xfdd49e, 0xef6548, 2 * share)
                       : colour_mix(0xef6548, 0x67000d, 2 * share - 1);
}

static void draw_column(const Heatmap *map, const Pfleet__Histogram *column)
{
    int64_t start_ns = 0;

    if (!moment_parse(column->cells[0], 0, &start_ns, NULL)) {
        return;
    }
    double x = time_axis_x(&map->axis, start_ns);
    double end_x = time_axis_x(&map->axis, start_ns + MIN(map->step_ns, INT64_MAX - start_ns));

    for (size_t at = 0; at < column->n_low;) {
        HeatCell cell = take_cell(column, &at);
        double top = round(y_of(map, cell.row + 1));
        g_autofree char *tooltip =
            g_strdup_printf("%s: %s from %s to below %s", moment_format(start_ns).text,
                            sum_format_grouped(cell.count).text,
                            value_format((double)row_low(cell.row), map->table->unit).text,
                            value_format((double)row_low(cell.row + 1), map->table->unit).text);
        SvgBox box = {round(x), top, MAX(round(end_x) - round(x), 1),
                      round(y_of(map, cell.row)) - top};
        svg_rectangle(map->file, box, shade_of(map, cell.count), tooltip);
    }
}

static void draw_value_axis(const Heatmap *map)
{
    unsigned doublings = (map->end_row - map->first_row) / ROWS_PER_DOUBLING;
    unsigned step = (doublings * LINE_HEIGHT / PLOT_HEIGHT + 1) * ROWS_PER_DOUBLING;

    svg_rectangle(map->file, (SvgBox){LEFT, TOP, PLOT_WIDTH, PLOT_HEIGHT}, GROUND, NULL);
    for (unsigned row = map->first_row; row <= map->end_row; row += step) {
        ShortText label = value_format((double)row_low(row), map->table->unit);
        double width = MIN((double)(strlen(label.text) + 1) * SVG_LETTER_WIDTH, LEFT);
        double y = round(y_of(map, row));
        svg_rectangle(map->file, (SvgBox){LEFT - 4, y, PLOT_WIDTH + 4, 1}, GRID, NULL);
        svg_text(map->file, (SvgBox){LEFT - width, y - LINE_HEIGHT / 2.0, width, LINE_HEIGHT},
                 FAINT_INK, label.text);
    }
}

static void draw_legend(const Heatmap *map)
{
    ShortText title = short_printf("Values in %s:", duration_format(map->step_ns).text);
    SvgBox box = {LEFT, HEIGHT - 1.5 * LINE_HEIGHT, 20 * SVG_LETTER_WIDTH, LINE_HEIGHT};
    uint64_t previous = 0;

    svg_text(map->file, box, FAINT_INK, title.text);
    for (int i = 0; i < LEGEND_STEPS; i++) {
        uint64_t count = (uint64_t)round(pow((double)map->most, i / (LEGEND_STEPS - 1.0)));
        if (count != previous) {
            box.x += box.width;
            box.width = 12 * SVG_LETTER_WIDTH;
            svg_rectangle(map->file, (SvgBox){box.x, box.y + 2, 14, 14}, shade_of(map, count),
                          NULL);
            svg_text(map->file, (SvgBox){box.x + 20, box.y, box.width - 20, box.height}, FAINT_INK,
                     sum_format_rounded(count).text);
        }
        previous = count;
    }
}

static void draw_heading(const Heatmap *map, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    g_autofree char *hosts = reply_describe_hosts(result->reply, NULL);
    g_autofree char *title = g_strdup_printf("%s: %s", map->table->name,
                                             distribution_describe(map->table, "values").text);
    g_autofree char *origin =
        g_strdup_printf("%s, %s; hosts: %s", result->source,
                        moment_format_range(reply->since_ns, reply->until_ns).text, hosts);

    svg_text(map->file, (SvgBox){LEFT, LINE_HEIGHT, PLOT_WIDTH, LINE_HEIGHT}, TEXT_COLOUR, title);
    svg_text(map->file, (SvgBox){LEFT, 2 * LINE_HEIGHT, PLOT_WIDTH, LINE_HEIGHT}, FAINT_INK,
             origin);
}

void render_heatmap(FILE *file, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    Heatmap map = {file,
                   reply->histograms[0],
                   {reply->since_ns, reply->until_ns, LEFT, PLOT_WIDTH},
                   (int64_t)reply->bucket_ns};

    measure(&map);
    svg_open(file, WIDTH, HEIGHT, map.table->name);
    draw_heading(&map, result);
    draw_value_axis(&map);
    for (size_t i = 0; i < map.table->n_rows; i++) {
        draw_column(&map, map.table->rows[i]);
    }
    time_axis_draw(file, &map.axis, TOP + PLOT_HEIGHT, FAINT_INK);
    draw_legend(&map);
    svg_close(file);
}
