#include "collect/sample_processor.h"

#include <unistd.h>

#include "collect/process/binaries.h"
#include "collect/process/cgroups.h"
#include "collect/target/namespaces.h"
#include "collect/waits.h"
#include "unwind/arch.h"
#include "unwind/unwind.h"

enum {
    USER_FRAMES_MAX = 1024,
    FRAMES_MAX = 2 * USER_FRAMES_MAX,
};

struct Tracker {
    const Target *target;
    Processes *processes;
    Binaries *binaries;
    Cgroups *cgroups;
    Waits *waits;     // NULL unless off-cpu is sampled
    bool saw_loss;    // in this drain
    bool is_confined; // see namespaces_confine()
    StackNode frames[FRAMES_MAX + 1];
};

// One sample's stack while it is being found, leaf first.
typedef struct {
    Tracker *tracker;
    SampleWindow *window;
    Process *process;
    size_t count;
    size_t kernel_count;
    Mapping *recent; // callers are mostly in their callee's mapping
    Binary *binary;  // of `recent`; NULL for a JIT's
    uint32_t code;   // of `recent`
    bool is_at_entry;
} Stack;

static CodeFile *open_jit_map(const Stack *stack)
{
    const Process *process = stack->process;
    const Process *parent = processes_parent(stack->tracker->processes, process);
    CodeFile *file = code_file_new_jit((pid_t)process->living_tid);

    if (process->jit != NULL || !process_is_gone(process)) {
        return file;
    }
    // The parent may be exiting too, so it is tried and not asked.
    pid_t relatives[] = {parent != NULL ? (pid_t)parent->pid : getpid(), getpid()};
    for (size_t i = 0; i < G_N_ELEMENTS(relatives) && file->fds[CODE_FD_MAIN] < 0; i++) {
        code_file_unref(file);
        file =
            code_file_new_orphaned_jit((pid_t)process->pid, relatives[i], stack->recent->mapped_ns);
    }
    return file;
}

static uint32_t jit_code(const Stack *stack)
{
    SampleWindow *window = stack->window;
    Process *process = stack->process;
    if (process->jit == NULL || process->jit_window != window->number) {
        g_autoptr(CodeFile) fresh = open_jit_map(stack);
        // If the process has just exited, the map that is already open still serves.
        if (process->jit == NULL || fresh->fds[CODE_FD_MAIN] >= 0) {
            g_clear_pointer(&process->jit, code_file_unref);
            process->jit = g_steal_pointer(&fresh);
        }
        process->jit_window = window->number;
        process->jit_code = window_add_file(window, process->jit);
    }
    return process->jit_code;
}

static Binary *resolve(Stack *stack, Mapping *mapping)
{
    return binaries_resolve(stack->tracker->binaries, stack->tracker->processes, stack->process,
                            mapping, stack->window->number);
}

static void enter_mapping(Stack *stack, Mapping *mapping)
{
    Binary *binary = mapping->is_anonymous ? NULL : resolve(stack, mapping);

    // Some JITs write their code through a second mapping of a memfd.
    if (binary != NULL && !binary->is_elf && g_str_has_prefix(mapping->path, "/memfd:")) {
        binary = NULL;
    }
    if (binary != NULL && binary->code == 0) {
        binary->code = window_add_file(stack->window, binary->file);
    }
    stack->recent = mapping;
    stack->binary = binary;
    stack->code = binary != NULL ? binary->code : jit_code(stack);
}

static void push(Stack *stack, uint32_t code, uint64_t address)
{
    stack->tracker->frames[stack->count++] = (StackNode){.code = code, .address = address};
}

// False, and nothing is pushed, if no code is mapped at the address.
static bool push_user(Stack *stack, uint64_t address)
{
    if (stack->recent == NULL || address < stack->recent->start || address >= stack->recent->end) {
        Mapping *mapping = mappings_find(stack->process->mappings, address);
        if (mapping == NULL) {
            return false;
        }
        enter_mapping(stack, mapping);
    }
    push(stack, stack->code, stack->binary != NULL ? address - stack->recent->bias : address);
    return true;
}

static const UnwindRule *push_and_find_rule(void *context, uint64_t address)
{
    Stack *stack = context;

    if (!push_user(stack, address)) {
        return NULL;
    }
    if (stack->is_at_entry && stack->count == 1) {
        return architecture.stub_rule; // also where there is no CFI to say so
    }
    return stack->binary != NULL ? binary_rule(stack->binary, address - stack->recent->bias)
                                 : architecture.frame_pointer_rule;
}

// Follows the leaf of a chain of frame pointers.
static void push_unsaved_caller(Stack *stack, const SampleRecord *sample, uint64_t leaf)
{
    Registers registers;
    uint64_t caller = 0;

    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_64 || stack->binary == NULL) {
        return;
    }
    registers_from_sample(&registers, sample->registers);
    if (unwind_unsaved_caller(&registers, binary_rule(stack->binary, leaf - stack->recent->bias),
                              &caller)) {
        push_user(stack, caller - 1);
    }
}

// Pushes what the kernel unwound. False if it led somewhere that is no code.
static bool push_chain(Stack *stack, const SampleRecord *sample)
{
    uint64_t context = PERF_CONTEXT_KERNEL;
    bool is_first = true;

    for (size_t i = 0; i < MIN(sample->chain_length, FRAMES_MAX - USER_FRAMES_MAX); i++) {
        uint64_t entry = sample->chain[i];
        uint64_t address = entry - !is_first; // inside the call, not after it
        is_first = entry >= (uint64_t)PERF_CONTEXT_MAX;
        if (is_first) {
            context = entry;
        } else if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
            push(stack, CODE_KERNEL, address);
            stack->kernel_count++;
        } else if (context == (uint64_t)PERF_CONTEXT_USER && entry != 0) {
            if (!push_user(stack, address)) {
                return false;
            }
            if (stack->count == stack->kernel_count + 1) {
                push_unsaved_caller(stack, sample, address);
            }
        }
    }
    return stack->count < PERF_MAX_STACK_DEPTH || stack->count == stack->kernel_count;
}

static bool push_unwound(Stack *stack, const SampleRecord *sample)
{
    Registers registers;

    registers_from_sample(&registers, sample->registers);
    stack->is_at_entry = sample->is_at_entry;
    uint64_t leaf = registers.values[architecture.program_counter];
    StackCopy copy = {sample->stack, sample->stack_size,
                      registers.values[architecture.stack_pointer]};
    // A kernel worker of a process has no user stack; nor has an exec, once the old image is gone.
    if (sample->in_kernel && copy.size == 0 &&
        mappings_find(stack->process->mappings, leaf) == NULL) {
        return true;
    }
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_64) {
        push_user(stack, leaf);
        return false;
    }
    return unwind(&registers, &copy, USER_FRAMES_MAX, push_and_find_rule, stack);
}

// A precise event knows its instruction better than the registers of its interrupt do.
static void ensure_leaf(Stack *stack, const SampleRecord *sample)
{
    size_t count = stack->count;

    stack->count = 0;
    if (sample->in_kernel && count == 0) {
        push(stack, CODE_KERNEL, sample->address);
    } else if (!sample->in_kernel && !push_user(stack, sample->address)) {
        push(stack, CODE_UNKNOWN, 0);
    }
    stack->count = MAX(count, 1);
}

static uint32_t task_of(Stack *stack, uint32_t tid, uint64_t cgroup_id)
{
    Tracker *tracker = stack->tracker;
    Thread *thread = processes_get_thread(tracker->processes, stack->process->pid, tid);
    uint32_t window = stack->window->number;

    if (thread->window != window || thread->cgroup_id != cgroup_id) {
        Mapping *executable = stack->process->executable;
        const CodeFile *file = executable != NULL ? resolve(stack, executable)->file : NULL;
        TaskInfo facts = {
            .pid = stack->process->pid,
            .tid = tid,
            .comm = thread->comm,
            .exe = file != NULL ? file->name : NULL,
            .build_id = file != NULL ? file->build_id : NULL,
            .cgroup = cgroups_path(tracker->cgroups, cgroup_id, tracker->processes, stack->process,
                                   window),
        };
        thread->task = window_add_task(stack->window, &facts);
        thread->window = window;
        thread->cgroup_id = cgroup_id;
    }
    return thread->task;
}

static uint32_t find_task(void *context, SampleWindow *window, uint32_t pid, uint32_t tid)
{
    Tracker *tracker = context;

    return task_of(&(Stack){tracker, window, processes_get(tracker->processes, pid)}, tid, 0);
}

Tracker *tracker_new(const CollectorOptions *options)
{
    Tracker *tracker = g_new0(Tracker, 1);

    tracker->target = &options->target;
    tracker->is_confined = namespaces_confine(tracker->target);
    tracker->processes = processes_new();
    tracker->binaries = binaries_new();
    tracker->cgroups = cgroups_new();
    for (guint i = 0; i < options->sampled->len && tracker->waits == NULL; i++) {
        if (event_is(&g_array_index(options->sampled, Event, i), "off-cpu")) {
            tracker->waits = waits_new(tracker->target, find_task, tracker);
        }
    }
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    g_clear_pointer(&tracker->waits, waits_free);
    processes_free(tracker->processes);
    binaries_free(tracker->binaries);
    cgroups_free(tracker->cgroups);
    g_free(tracker);
}

void tracker_scan_processes(Tracker *tracker)
{
    processes_distrust(tracker->processes);
    if (!target_is_command(tracker->target)) {
        processes_scan(tracker->processes, tracker->target->pids);
    }
}

void tracker_scan_waits(Tracker *tracker, SampleWindow *window)
{
    if (tracker->waits != NULL && !target_is_command(tracker->target)) {
        waits_scan(tracker->waits, window);
    }
}

static void add_sample(Tracker *tracker, SampleWindow *window, uint32_t series,
                       const Record *record)
{
    const SampleRecord *sample = &record->sample;
    Stack stack = {tracker, window, processes_get(tracker->processes, record->pid)};
    bool is_whole = push_chain(&stack, sample);

    if (sample->registers != NULL && stack.count == stack.kernel_count) {
        is_whole = push_unwound(&stack, sample);
    }
    if (sample->bin != NULL) {
        push(&stack, CODE_BIN, string_table_intern(window->strings, sample->bin));
    } else {
        ensure_leaf(&stack, sample);
    }
    if (!is_whole) {
        push(&stack, CODE_TRUNCATED, 0);
    }
    uint32_t task = task_of(&stack, record->tid, sample->cgroup_id);
    uint32_t leaf = window_add_stack(window, task, tracker->frames, stack.count);

    if (sample->begins_wait) {
        waits_begin(tracker->waits, record, task, leaf);
    } else {
        window_add_sample(window, series, task, leaf, sample->weight);
    }
}

static void add_generated_code(SampleWindow *window, const Record *record)
{
    GeneratedCode code = {record->kernel_symbol.start, record->kernel_symbol.size,
                          window_keep(window, record->kernel_symbol.name)};

    // Its samples are named after it may have been removed, so the name stays until it is replaced.
    if (!record->kernel_symbol.is_removal) {
        g_array_append_val(window->generated, code);
    }
}

void tracker_handle(Tracker *tracker, SampleWindow *window, uint32_t series, const Record *record)
{
    if (tracker->waits != NULL) {
        waits_handle(tracker->waits, window, series, record);
    }
    switch (record->type) {
    case RECORD_SAMPLE:
        // A histogram of a device covers the whole machine, whoever uses the device.
        if (!tracker->is_confined || record->pid != 0 ||
            (record->sample.bin != NULL && !record->sample.in_guest)) {
            add_sample(tracker, window, series, record);
        }
        return;
    case RECORD_MAPPING:
    case RECORD_COMM:
    case RECORD_FORK:
        return processes_apply(tracker->processes, record);
    case RECORD_KERNEL_SYMBOL:
        return add_generated_code(window, record);
    case RECORD_CGROUP:
        return cgroups_add(tracker->cgroups, record->cgroup.id, record->cgroup.path);
    case RECORD_LOST:
        // What is read from /proc during a drain is newer than any loss in that drain.
        if (!tracker->saw_loss) {
            processes_distrust(tracker->processes);
        }
        tracker->saw_loss = true;
        return;
    default:
        return;
    }
}

void tracker_tidy(Tracker *tracker, const SampleWindow *window, bool window_is_ending)
{
    tracker->saw_loss = false;
    if (window_is_ending || processes_are_crowded(tracker->processes)) {
        processes_sweep(tracker->processes, window->number);
        if (tracker->waits != NULL) {
            waits_sweep(tracker->waits);
        }
    }
    if (window_is_ending) {
        binaries_sweep(tracker->binaries, window->number);
    }
}

void tracker_end_window(Tracker *tracker, SampleWindow *window, int64_t now_ns)
{
    if (tracker->waits != NULL) {
        waits_end_window(tracker->waits, window, now_ns);
    }
}

void tracker_carry(Tracker *tracker, const SampleWindow *ended, SampleWindow *next)
{
    if (tracker->waits != NULL) {
        waits_carry(tracker->waits, ended, next);
    }
}
