#include "collect/perf/thread_filter.h"

enum {
    TID_LIMIT = 1 << 22 // the kernel's
};

struct ThreadFilter {
    uint32_t command_pid; // 0 unless its exec is still awaited
    uint8_t bits[TID_LIMIT / 8];
};

static void set_member(ThreadFilter *filter, uint32_t tid, bool is_member)
{
    if (tid < TID_LIMIT) {
        filter->bits[tid / 8] &= ~(1U << tid % 8);
        filter->bits[tid / 8] |= is_member << tid % 8;
    }
}

ThreadFilter *thread_filter_new(const Target *target, const GArray *places)
{
    ThreadFilter *filter = g_new0(ThreadFilter, 1);

    // Until its exec a command runs pfleet's code.
    filter->command_pid = target_is_command(target) ? (uint32_t)target->command_pid : 0;
    for (guint i = 0; filter->command_pid == 0 && i < places->len; i++) {
        set_member(filter, (uint32_t)g_array_index(places, TargetPlace, i).tid, true);
    }
    return filter;
}

void thread_filter_free(ThreadFilter *filter)
{
    g_free(filter);
}

void thread_filter_follow(ThreadFilter *filter, const Record *record)
{
    bool is_exec = record->type == RECORD_COMM && record->comm.is_exec;

    if (filter->command_pid != 0 && (is_exec || record->type == RECORD_LOST)) {
        set_member(filter, filter->command_pid, true); // the loss may have been of the exec
        filter->command_pid = 0;
    }
    if (is_exec || record->type == RECORD_FORK || record->type == RECORD_EXIT) {
        set_member(filter, record->tid, record->type != RECORD_EXIT);
    }
}

bool thread_filter_has(const ThreadFilter *filter, uint32_t tid)
{
    return tid < TID_LIMIT && (filter->bits[tid / 8] >> tid % 8 & 1);
}
