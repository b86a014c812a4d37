#include "query/reply/outliers_result.h"

#include "base/text.h"

char *outliers_describe_groups(const Pfleet__Outliers *outliers, bool are_judged)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < outliers->n_groups; i++) {
        const Pfleet__PeerGroup *group = outliers->groups[i];
        if ((bool)group->is_judged == are_judged) {
            g_ptr_array_add(names, g_strdup_printf("%s (%u)", group->name, group->size));
        }
    }
    return names->len > 0
               ? text_summary((char **)names->pdata, names->len, OUTLIER_GROUPS_NAMED_MAX)
               : NULL;
}
