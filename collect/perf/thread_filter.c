#include "collect/perf/thread_filter.h"

enum {
    TID_LIMIT = 1 << 22 // the kernel's
};

struct Family {
    uint32_t command_pid; // 0 unless its exec is still awaited
    uint8_t bits[TID_LIMIT / 8];
};

static void set_member(Family *family, uint32_t tid, bool is_member)
{
    if (tid < TID_LIMIT) {
        family->bits[tid / 8] &= ~(1U << tid % 8);
        family->bits[tid / 8] |= is_member << tid % 8;
    }
}

Family *family_new(const Target *target, const GArray *places)
{
    Family *family = g_new0(Family, 1);

    // Until its exec a command runs pfleet's code.
    family->command_pid = target_is_command(target) ? (uint32_t)target->command_pid : 0;
    for (guint i = 0; family->command_pid == 0 && i < places->len; i++) {
        set_member(family, (uint32_t)g_array_index(places, Place, i).tid, true);
    }
    return family;
}

void family_free(Family *family)
{
    g_free(family);
}

void family_follow(Family *family, const Record *record)
{
    bool is_exec = record->type == RECORD_COMM && record->comm.is_exec;

    if (family->command_pid != 0 && (is_exec || record->type == RECORD_LOST)) {
        set_member(family, family->command_pid, true); // the loss may have been of the exec
        family->command_pid = 0;
    }
    if (is_exec || record->type == RECORD_FORK || record->type == RECORD_EXIT) {
        set_member(family, record->tid, record->type != RECORD_EXIT);
    }
}

bool family_has(const Family *family, uint32_t tid)
{
    return tid < TID_LIMIT && (family->bits[tid / 8] >> tid % 8 & 1);
}
