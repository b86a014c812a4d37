#include "collect/samples/sample_processor.h"

#include "collect/events/event.h"
#include "collect/process/cgroups.h"
#include "collect/samples/sample_unwinder.h"
#include "collect/samples/waits.h"

struct SampleProcessor {
    const Target *target;
    Processes *processes;
    Binaries *binaries;
    Cgroups *cgroups;
    Waits *waits;  // NULL unless off-cpu is sampled
    bool saw_loss; // in this drain
    bool is_confined;
    SampleStack stack; // of the sample being handled
};

static uint32_t add_task(SampleProcessor *processor, SampleWindow *window, Process *process,
                         uint32_t tid, uint64_t cgroup_id)
{
    Processes *processes = processor->processes;
    TaskInfo task = {
        .pid = process->pid,
        .tid = tid,
        .comm = processes_get_thread(processes, process->pid, tid)->comm,
        .cgroup = cgroups_path(processor->cgroups, cgroup_id, processes, process, window->number),
    };

    if (process->executable != NULL) {
        const MappedBinary *executable = binaries_resolve(processor->binaries, processes, process,
                                                          process->executable, window->number);
        task.exe = executable->file->name;
        task.build_id = executable->file->build_id;
    }
    return sample_window_add_task(window, &task);
}

// Returns the thread's number among the window's tasks.
static uint32_t task_of(SampleProcessor *processor, SampleWindow *window, Process *process,
                        uint32_t tid, uint64_t cgroup_id)
{
    Thread *thread = processes_get_thread(processor->processes, process->pid, tid);

    if (thread->window != window->number || thread->cgroup_id != cgroup_id) {
        thread->task = add_task(processor, window, process, tid, cgroup_id);
        thread->window = window->number;
        thread->cgroup_id = cgroup_id;
    }
    return thread->task;
}

static uint32_t find_task(void *context, SampleWindow *window, uint32_t pid, uint32_t tid)
{
    SampleProcessor *processor = context;

    return task_of(processor, window, processes_get(processor->processes, pid), tid, 0);
}

SampleProcessor *sample_processor_new(const Target *target, const GArray *sampled, bool is_confined)
{
    SampleProcessor *processor = g_new0(SampleProcessor, 1);

    processor->target = target;
    processor->is_confined = is_confined;
    processor->processes = processes_new();
    processor->binaries = binaries_new();
    processor->cgroups = cgroups_new();
    for (guint i = 0; i < sampled->len && processor->waits == NULL; i++) {
        if (event_is(&g_array_index(sampled, Event, i), "off-cpu")) {
            processor->waits = waits_new(processor->target, find_task, processor);
        }
    }
    return processor;
}

void sample_processor_free(SampleProcessor *processor)
{
    g_clear_pointer(&processor->waits, waits_free);
    processes_free(processor->processes);
    binaries_free(processor->binaries);
    cgroups_free(processor->cgroups);
    g_free(processor);
}

void sample_processor_scan_processes(SampleProcessor *processor)
{
    processes_mark_stale(processor->processes);
    if (!target_is_command(processor->target)) {
        processes_scan(processor->processes, processor->target->pids);
    }
}

void sample_processor_scan_waits(SampleProcessor *processor, SampleWindow *window)
{
    if (processor->waits != NULL && !target_is_command(processor->target)) {
        waits_scan(processor->waits, window);
    }
}

// Tasks outside this pid namespace have the pid 0. A histogram keeps their values all the same,
// because a device's covers the whole machine, whoever uses it. A guest's sample has a bin too, but
// is not of a histogram.
static bool is_outside_container(const SampleProcessor *processor, const Record *record)
{
    bool is_histogram_value = record->sample.bin != NULL && !record->sample.in_guest;

    return processor->is_confined && record->pid == 0 && !is_histogram_value;
}

static void add_sample(SampleProcessor *processor, SampleWindow *window, uint32_t series,
                       const Record *record)
{
    const SampleRecord *sample = &record->sample;
    Process *process = processes_get(processor->processes, record->pid);
    SampleContext context = {processor->binaries, processor->processes, process, window};
    SampleStack *stack = &processor->stack;

    sample_unwinder_run(&context, sample, stack);
    uint32_t task = task_of(processor, window, process, record->tid, sample->cgroup_id);
    uint32_t leaf = sample_window_add_stack(window, task, stack->frames, stack->count);
    if (sample->begins_wait) {
        waits_begin(processor->waits, record, task, leaf);
    } else {
        sample_window_add_sample(window, series, task, leaf, sample->weight);
    }
}

static void add_generated_code(SampleWindow *window, const Record *record)
{
    GeneratedCode code = {record->kernel_symbol.start, record->kernel_symbol.size,
                          sample_window_keep(window, record->kernel_symbol.name)};

    // Samples are named only when the window ends, by which time the code may have been removed. So
    // a
    // name stays until other code takes its address.
    if (!record->kernel_symbol.is_removal) {
        g_array_append_val(window->generated, code);
    }
}

void sample_processor_handle(SampleProcessor *processor, SampleWindow *window, uint32_t series,
                             const Record *record)
{
    if (processor->waits != NULL) {
        waits_handle(processor->waits, window, series, record);
    }
    switch (record->type) {
    case RECORD_SAMPLE:
        if (!is_outside_container(processor, record)) {
            add_sample(processor, window, series, record);
        }
        return;
    case RECORD_MAPPING:
    case RECORD_COMM:
    case RECORD_FORK:
        return processes_apply(processor->processes, record);
    case RECORD_KERNEL_SYMBOL:
        return add_generated_code(window, record);
    case RECORD_CGROUP:
        return cgroups_add(processor->cgroups, record->cgroup.id, record->cgroup.path);
    case RECORD_LOST:
        // What is read from /proc during a drain is newer than any loss in that drain.
        if (!processor->saw_loss) {
            processes_mark_stale(processor->processes);
        }
        processor->saw_loss = true;
        return;
    default:
        return;
    }
}

void sample_processor_release_unused(SampleProcessor *processor, const SampleWindow *window,
                                     bool window_is_ending)
{
    processor->saw_loss = false;
    if (window_is_ending || processes_need_sweep(processor->processes)) {
        processes_sweep(processor->processes, window->number);
        if (processor->waits != NULL) {
            waits_sweep(processor->waits);
        }
    }
    if (window_is_ending) {
        binaries_sweep(processor->binaries, window->number);
    }
}

void sample_processor_end_window(SampleProcessor *processor, SampleWindow *window, int64_t now_ns)
{
    if (processor->waits != NULL) {
        waits_end_window(processor->waits, window, now_ns);
    }
}

void sample_processor_begin_window(SampleProcessor *processor, const SampleWindow *ended,
                                   SampleWindow *next)
{
    if (processor->waits != NULL) {
        waits_begin_window(processor->waits, ended, next);
    }
}
