#include "http/assets.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static const Asset assets[] = {
#include "http/assets.inc"
};

const Asset *asset_find(const char *name)
{
    for (size_t i = 0; i < sizeof assets / sizeof assets[0]; i++) {
        if (strcmp(assets[i].name, name) == 0) {
            return &assets[i];
        }
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): it is only as deep as the imports
static void write_module(FILE *file, const Asset *module, GHashTable *written)
{
    if (!g_hash_table_add(written, (void *)module)) {
        return;
    }
    g_auto(GStrv) lines = g_strsplit(module->bytes, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        char name[64];

        if (sscanf(*line, "import {%*[^}]} from './%63[^']", name) == 1) {
            write_module(file, asset_find(name), written);
        } else {
            fprintf(file, "%s\n", *line);
        }
    }
}

void asset_write_bundle(FILE *file, const char *module_name)
{
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);

    write_module(file, asset_find(module_name), written);
}

uint32_t asset_css_colour(const char *sheet_name, const char *property)
{
    g_autofree char *start = g_strconcat(property, ": #", NULL);
    const char *declaration = strstr(asset_find(sheet_name)->bytes, start);

    g_assert(declaration != NULL);
    return (uint32_t)strtoul(declaration + strlen(start), NULL, 16);
}
