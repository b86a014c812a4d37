#include "model/attributes.h"

#include <string.h>

#include "model/cgroup_path.h"

#define SERVICE_SUFFIX ".service"

size_t attributes_count(Attributes attributes)
{
    size_t count = 0;

    while (attributes != NULL && attributes[2 * count] != NULL) {
        count++;
    }
    return count;
}

const char *attributes_find(Attributes attributes, const char *key)
{
    for (size_t i = attributes_count(attributes); i-- > 0;) {
        if (strcmp(attributes[2 * i], key) == 0) {
            return attributes[2 * i + 1];
        }
    }
    return "";
}

static char *service_of_unit(const char *unit)
{
    return g_str_has_suffix(unit, SERVICE_SUFFIX)
               ? g_strndup(unit, strlen(unit) - strlen(SERVICE_SUFFIX))
               : g_strdup("");
}

static gboolean append_attribute(void *key, void *value, void *list)
{
    if (*(const char *)value != '\0') {
        g_strv_builder_add_many(list, key, value, NULL);
    }
    return false;
}

static void put_if_absent(GTree *sorted, char *key, char *value)
{
    const char *own = g_tree_lookup(sorted, key);

    if (own == NULL || *own == '\0') {
        g_tree_insert(sorted, key, value);
    }
}

GStrv attributes_resolve(Attributes own, const char *cgroup)
{
    g_autofree char *container = cgroup_path_container(cgroup ?: "");
    g_autofree char *unit = cgroup_path_unit(cgroup ?: "");
    g_autoptr(GTree) sorted = g_tree_new((GCompareFunc)strcmp);
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();

    for (Attributes pair = own; pair != NULL && *pair != NULL; pair += 2) {
        g_tree_insert(sorted, (char *)pair[0], (char *)pair[1]);
    }
    put_if_absent(sorted, ATTRIBUTE_CONTAINER, container);
    put_if_absent(sorted, ATTRIBUTE_UNIT, unit);
    g_autofree char *service = service_of_unit(g_tree_lookup(sorted, ATTRIBUTE_UNIT));
    put_if_absent(sorted, ATTRIBUTE_SERVICE, service);

    g_tree_foreach(sorted, append_attribute, list);
    return g_strv_builder_end(list);
}

const char *attributes_service(Attributes resolved, Attributes host_labels, const char *exe)
{
    const char *own = attributes_find(resolved, ATTRIBUTE_SERVICE);
    const char *label = attributes_find(host_labels, "service");

    return *own != '\0' ? own : *label != '\0' ? label : exe;
}
