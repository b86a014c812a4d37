#include "aggregator/store/slice.h"

#include <string.h>

static const char *label_value(const Origin *origin, const char *key)
{
    for (const char *const *label = origin->labels; *label != NULL; label += 2) {
        if (strcmp(label[0], key) == 0) {
            return label[1];
        }
    }
    return "";
}

const char *origin_value(const Origin *origin, const SortKey *key)
{
    switch (key->id) {
    case KEY_HOST:
        return origin->host;
    case KEY_KERNEL:
        return origin->kernel;
    case KEY_CPU_MODEL:
        return origin->cpu_model;
    case KEY_LABEL:
        return label_value(origin, key->label);
    default:
        return "";
    }
}
