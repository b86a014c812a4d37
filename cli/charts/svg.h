// Static SVG: no script, and no style that a plain rasterizer would miss. Any text stays text.
#pragma once

#include <stdint.h>
#include <stdio.h>

// In pixels, from the top left.
typedef struct {
    double x;
    double y;
    double width;
    double height;
} SvgBox;

typedef uint32_t Colour; // 0xRRGGBB

#define SVG_FONT_SIZE 12
#define SVG_LETTER_WIDTH 7.25 // the font is monospaced

// `share` of the way from one colour to the other, from 0 to 1.
Colour colour_mix(Colour from, Colour to, double share);

// The picture has a white background.
void svg_open(FILE *file, double width, double height, const char *title);
void svg_close(FILE *file);

// For readers who prefer a dark scheme, shows everything that is filled with `light` in `dark`.
void svg_darken(FILE *file, Colour light, Colour dark);

// `tooltip` may be NULL.
void svg_rectangle(FILE *file, SvgBox box, Colour fill, const char *tooltip);

// Draws one line from the left of the box, cut short to fit. Draws nothing if too little would fit.
void svg_text(FILE *file, SvgBox box, Colour fill, const char *text);
