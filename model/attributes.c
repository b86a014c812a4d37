#include "model/attributes.h"

#include <string.h>

#include "model/cgroup_path.h"

#define SERVICE_SUFFIX ".service"

// Matches from where a unit's name starts to differ with each run. systemd numbers the instances
// of a socket's service and adds the peer, as in sshd@12-10.0.0.1:22. systemd-run, D-Bus and others
// make up a number or a random id.
#define PER_RUN_PART "@\\d+-(\\d|[^:]*:)|^run-[upr][0-9a-f]+(-i\\d+)?\\.|^dbus-:|[-_@]?[0-9a-f]{16}"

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

bool attributes_is_process_label(const char *key)
{
    return g_str_has_prefix(key, LABEL_PREFIX) && strcmp(key, LABEL_SERVICE) != 0;
}

// How much of the start of a unit's name is the name of its service.
static size_t service_length(const char *unit)
{
    static GRegex *per_run;
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;

    if (!g_str_has_suffix(unit, SERVICE_SUFFIX)) {
        return 0;
    }
    if (g_once_init_enter(&per_run)) {
        g_once_init_leave(&per_run, g_regex_new(PER_RUN_PART, G_REGEX_RAW, 0, NULL));
    }
    if (g_regex_match(per_run, unit, 0, &match) && g_match_info_fetch_pos(match, 0, &start, NULL)) {
        return (size_t)start;
    }
    return strlen(unit) - strlen(SERVICE_SUFFIX);
}

bool attributes_is_lasting_unit(const char *unit)
{
    return strcmp(unit + service_length(unit), SERVICE_SUFFIX) == 0;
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
    put_if_absent(sorted, ATTRIBUTE_SERVICE, (char *)attributes_find(own, LABEL_SERVICE));
    g_tree_remove(sorted, LABEL_SERVICE);

    const char *final_unit = g_tree_lookup(sorted, ATTRIBUTE_UNIT);
    g_autofree char *service = g_strndup(final_unit, service_length(final_unit));
    put_if_absent(sorted, ATTRIBUTE_SERVICE, service);

    g_tree_foreach(sorted, append_attribute, list);
    return g_strv_builder_end(list);
}

const char *attributes_service(Attributes resolved, Attributes host_labels, const char *exe)
{
    const char *own = attributes_find(resolved, ATTRIBUTE_SERVICE);
    const char *label = attributes_find(host_labels, ATTRIBUTE_SERVICE);

    return *own != '\0' ? own : *label != '\0' ? label : exe;
}
