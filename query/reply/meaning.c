#include "query/reply/meaning.h"

#include <string.h>

static bool is_known(const Pfleet__EventMeaning *meaning)
{
    return meaning != NULL && strcmp(meaning->cpu_kind, "unknown") != 0;
}

bool meaning_is_partial(const Pfleet__EventMeaning *meaning)
{
    return meaning != NULL && meaning->n_hosts > 0;
}

bool profiles_measure_alike(const Pfleet__Profile *first, const Pfleet__Profile *second)
{
    const Pfleet__EventMeaning *left = first->meaning;
    const Pfleet__EventMeaning *right = second->meaning;

    if (strcmp(first->event, second->event) != 0) {
        return false;
    }
    if (left == NULL || right == NULL || strcmp(left->cpu_kind, right->cpu_kind) == 0) {
        return true;
    }
    return !meaning_is_partial(left) && !meaning_is_partial(right) &&
           !(is_known(left) && is_known(right));
}
