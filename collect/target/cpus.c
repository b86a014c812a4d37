#include "collect/target/cpus.h"

#include <stdlib.h>

#include "base/files.h"

CpuSet cpus_parse(const char *list)
{
    CpuSet set = {0};

    for (const char *at = list; at != NULL && g_ascii_isdigit(*at);) {
        char *end = NULL;
        unsigned long first = strtoul(at, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPUS_MAX; cpu++) {
            set.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
        }
        at = *end == ',' ? end + 1 : NULL;
    }
    return set;
}

CpuSet cpus_online(void)
{
    g_autofree char *list = file_read("/sys/devices/system/cpu/online");

    return cpus_parse(list);
}

CpuSet cpus_nohz_full(void)
{
    g_autofree char *list = file_read("/sys/devices/system/cpu/nohz_full");

    return cpus_parse(list);
}

bool cpus_have_nohz_full(void)
{
    CpuSet set = cpus_nohz_full();

    return cpus_count(&set) > 0;
}

bool cpus_contain(const CpuSet *set, int cpu)
{
    return cpu >= 0 && cpu < CPUS_MAX && (set->words[cpu / 64] >> cpu % 64 & 1) != 0;
}

int cpus_count(const CpuSet *set)
{
    int count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++) {
        count += __builtin_popcountll(set->words[i]);
    }
    return count;
}

int cpus_next(const CpuSet *set, int after)
{
    for (int cpu = after + 1; cpu < CPUS_MAX; cpu++) {
        if (cpus_contain(set, cpu)) {
            return cpu;
        }
    }
    return -1;
}

char *cpus_format(const CpuSet *set)
{
    GString *list = g_string_new(NULL);

    for (int cpu = -1; (cpu = cpus_next(set, cpu)) >= 0;) {
        if (!cpus_contain(set, cpu - 1)) {
            g_string_append_printf(list, "%s%d", list->len > 0 ? "," : "", cpu);
        } else if (!cpus_contain(set, cpu + 1)) {
            g_string_append_printf(list, "-%d", cpu);
        }
    }
    return g_string_free(list, false);
}
