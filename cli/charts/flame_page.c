// The graph as one HTML file, which holds its JSON and the web UI's own code to draw it.
#include "cli/charts/flame.h"
#include "formats/json/flame.h"
#include "http/assets.h"

void render_flame_html(FILE *file, const Flame *flame)
{
    fprintf(file,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
            "<title>Flame graph</title>\n<style>\n%s%s</style>\n"
            "<body class=\"flame-page\">\n<noscript>This page needs JavaScript. "
            "<code>pfleet flame -o FILE.svg</code> draws a picture that does not.</noscript>\n"
            "<script type=\"application/json\" id=\"profile\">",
            asset_find("theme.css")->bytes, asset_find("flame.css")->bytes);
    json_write_flame(file, flame);
    fputs("</script>\n<script type=\"module\">\n", file);
    asset_write_bundle(file, "flame-page.js");
    fputs("</script>\n</html>\n", file);
}
