#include "cli/charts/svg.h"

#include <math.h>

#include "base/text.h"

enum {
    LETTERS_MIN = 3
};

Colour colour_mix(Colour from, Colour to, double share)
{
    Colour mixed = 0;

    for (int shift = 0; shift < 24; shift += 8) {
        double channel = (from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share;
        mixed |= (Colour)lround(channel) << shift;
    }
    return mixed;
}

// XML has no way to write U+FFFE and U+FFFF.
static void write_element_text(FILE *file, const char *printable, const char *end_tag)
{
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_autoptr(GString) text = g_string_new(escaped);

    g_string_replace(text, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
    g_string_replace(text, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);
    fprintf(file, "%s%s", text->str, end_tag);
}

static void write_title(FILE *file, const char *title)
{
    g_autofree char *printable = text_printable(title);

    fputs("<title>", file);
    write_element_text(file, printable, "</title>");
}

void svg_open(FILE *file, double width, double height, const char *title)
{
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
            "viewBox=\"0 0 %.0f %.0f\" font-family=\"monospace\" font-size=\"%d\">",
            width, height, width, height, SVG_FONT_SIZE);
    write_title(file, title);
    fputc('\n', file);
    svg_rectangle(file, (SvgBox){0, 0, width, height}, 0xffffff, NULL);
}

void svg_close(FILE *file)
{
    fputs("</svg>\n", file);
}

void svg_darken(FILE *file, Colour light, Colour dark)
{
    fprintf(file,
            "<style>@media (prefers-color-scheme: dark) { [fill=\"#%06x\"] { fill: #%06x } }"
            "</style>\n",
            light, dark);
}

void svg_rectangle(FILE *file, SvgBox box, Colour fill, const char *tooltip)
{
    fprintf(file, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"#%06x\">",
            box.x, box.y, box.width, box.height, fill);
    if (tooltip != NULL) {
        write_title(file, tooltip);
    }
    fputs("</rect>\n", file);
}

// The longest start of `text` that takes at most `columns`. East Asian letters take two.
static size_t fitting_size(const char *text, double columns)
{
    const char *end = text;

    for (; *end != '\0'; end = g_utf8_next_char(end)) {
        columns -= g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
        if (columns < 0) {
            break;
        }
    }
    return (size_t)(end - text);
}

void svg_text(FILE *file, SvgBox box, Colour fill, const char *text)
{
    double columns = box.width / SVG_LETTER_WIDTH;

    if (columns < LETTERS_MIN) {
        return;
    }
    g_autofree char *printable = text_printable(text);
    bool fits = printable[fitting_size(printable, columns)] == '\0';

    if (!fits) {
        printable[fitting_size(printable, columns - 1)] = '\0';
    }
    // The pointer passes through to what lies below, and shows its tooltip.
    fprintf(file, "<text x=\"%.2f\" y=\"%.2f\" fill=\"#%06x\" pointer-events=\"none\">", box.x,
            box.y + box.height / 2 + SVG_FONT_SIZE / 3.0, fill);
    write_element_text(file, printable, fits ? "</text>\n" : "…</text>\n");
}
