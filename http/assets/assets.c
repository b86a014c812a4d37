#include "http/assets/assets.h"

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
