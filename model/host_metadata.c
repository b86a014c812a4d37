#include "model/host_metadata.h"

#include "base/error.h"
#include "model/batch_check.h"

bool host_name_check(const char *name, GError **error)
{
    return (name[0] != '\0' && strlen(name) <= BATCH_HOST_NAME_MAX) ||
           fail(error, ERROR_USAGE, "a host name has 1 to %d bytes", BATCH_HOST_NAME_MAX);
}

bool host_labels_add(GPtrArray *labels, const char *label, GError **error)
{
    if (!g_regex_match_simple("^[\\w.-]{1,64}=.{1,255}\\z", label, G_REGEX_RAW, 0)) {
        return fail(
            error, ERROR_USAGE,
            "'%s' is not a label\nhint: write KEY=VALUE, such as service=shop; a key has up "
            "to 64 letters, digits and _ . -, a value up to 255 bytes",
            label);
    }
    for (guint i = 0; i < labels->len; i++) {
        if (strncmp(labels->pdata[i], label, strcspn(label, "=") + 1) == 0) {
            g_ptr_array_remove_index(labels, i);
            break;
        }
    }
    g_ptr_array_add(labels, g_strdup(label));
    return labels->len <= BATCH_LABELS_MAX ||
           fail(error, ERROR_USAGE, "there are more than %d labels", BATCH_LABELS_MAX);
}
