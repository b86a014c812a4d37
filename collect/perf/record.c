#include "collect/perf/record.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"

// A sample starts with id, address, pid and tid, time. Others end with pid and tid, time, id.
size_t record_id_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? 8 : header->size - 8U;
}

size_t record_time_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? 32 : header->size - 16U;
}

static const uint64_t *take_words(Cursor *cursor, uint64_t count)
{
    return (const uint64_t *)cursor_take(cursor, MIN(count, UINT32_MAX) * sizeof(uint64_t));
}

static void take_ids(Cursor *cursor, Record *record)
{
    record->pid = cursor_u32(cursor);
    record->tid = cursor_u32(cursor);
}

static void decode_raw(Cursor *cursor, SampleRecord *sample)
{
    sample->raw_size = cursor_u32(cursor);
    sample->raw = cursor_take(cursor, sample->raw_size);
    if ((sizeof(uint32_t) + sample->raw_size) % sizeof(uint64_t) != 0) {
        cursor_fail(cursor);
    }
}

static void decode_user_state(Cursor *cursor, const struct perf_event_attr *attr,
                              SampleRecord *sample)
{
    sample->register_abi = cursor_u64(cursor);
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample->registers = take_words(cursor, __builtin_popcountll(attr->sample_regs_user));
    }
    uint64_t room = cursor_u64(cursor);
    if (room % sizeof(uint64_t) != 0) {
        cursor_fail(cursor);
    } else if (room > 0) {
        sample->stack = cursor_take(cursor, room);
        uint64_t filled = cursor_u64(cursor);
        sample->stack_size = MIN(filled, room);
    }
}

// The address is in a virtual machine's code, for which the host's names would be wrong. Clocks
// ignore exclude_guest, and some PMUs refuse it.
static void hide_guest_code(uint16_t misc, SampleRecord *sample)
{
    uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
        *sample = (SampleRecord){.weight = sample->weight,
                                 .cgroup_id = sample->cgroup_id,
                                 .bin = "[guest]",
                                 .in_guest = true};
    }
}

static void decode_sample(Cursor *cursor, uint16_t misc, const struct perf_event_attr *attr,
                          Record *record)
{
    SampleRecord *sample = &record->sample;

    cursor_u64(cursor);
    sample->address = cursor_u64(cursor);
    take_ids(cursor, record);
    record->time_ns = (int64_t)cursor_u64(cursor);
    sample->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample->begins_wait = attr->context_switch;
    sample->weight =
        attr->sample_type & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : attr->sample_period;
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = cursor_u64(cursor);
        sample->chain = take_words(cursor, sample->chain_length);
    }
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        decode_raw(cursor, sample);
    }
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        decode_user_state(cursor, attr, sample);
    }
    if (attr->sample_type & PERF_SAMPLE_CGROUP) {
        sample->cgroup_id = cursor_u64(cursor);
    }
}

static void decode_mapping(Cursor *cursor, Record *record)
{
    MappingRecord *mapping = &record->mapping;

    take_ids(cursor, record);
    mapping->start = cursor_u64(cursor);
    mapping->end = mapping->start + cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);
    uint32_t device_major = cursor_u32(cursor);
    mapping->device = makedev(device_major, cursor_u32(cursor));
    mapping->inode = cursor_u64(cursor);
    cursor_take(cursor, 16); // generation, protection, flags
    mapping->path = cursor_string(cursor);
    if (mapping->end <= mapping->start) {
        cursor_fail(cursor);
    }
}

static void decode_switch(Cursor *cursor, const struct perf_event_header *header, Record *record)
{
    if (header->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        cursor_u64(cursor); // the other thread, which gets a record of its own
    }
    take_ids(cursor, record);
    record->context_switch.is_out = (header->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    record->context_switch.is_preempted = (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
}

static RecordType decode_body(Cursor *cursor, const struct perf_event_header *header,
                              Record *record)
{
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        decode_mapping(cursor, record);
        return RECORD_MAPPING;
    case PERF_RECORD_COMM:
        take_ids(cursor, record);
        record->comm.name = cursor_string(cursor);
        record->comm.is_exec = (header->misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
        return RECORD_COMM;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->pid = cursor_u32(cursor);
        record->fork.parent_pid = cursor_u32(cursor);
        record->tid = cursor_u32(cursor);
        record->fork.parent_tid = cursor_u32(cursor);
        return header->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
    case PERF_RECORD_LOST:
        cursor_u64(cursor);
        record->lost_count = cursor_u64(cursor);
        return RECORD_LOST;
    case PERF_RECORD_THROTTLE:
        cursor_take(cursor, 24); // the time, and two ids of the event
        take_ids(cursor, record);
        return RECORD_THROTTLE;
    case PERF_RECORD_KSYMBOL:
        record->kernel_symbol.start = cursor_u64(cursor);
        record->kernel_symbol.size = cursor_u32(cursor);
        cursor_take(cursor, 2);
        record->kernel_symbol.is_removal =
            (cursor_unsigned(cursor, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
        record->kernel_symbol.name = cursor_string(cursor);
        return RECORD_KERNEL_SYMBOL;
    case PERF_RECORD_CGROUP:
        record->cgroup.id = cursor_u64(cursor);
        record->cgroup.path = cursor_string(cursor);
        return RECORD_CGROUP;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        decode_switch(cursor, header, record);
        return RECORD_SWITCH;
    default:
        return RECORD_OTHER;
    }
}

bool record_decode(const struct perf_event_header *header, const struct perf_event_attr *attr,
                   Record *record)
{
    if (header->size < RECORD_SIZE_MIN) {
        return false;
    }
    Cursor cursor = cursor_over(header + 1, header->size - sizeof *header);

    memset(record, 0, sizeof *record);
    if (header->type == PERF_RECORD_SAMPLE) {
        record->type = RECORD_SAMPLE;
        decode_sample(&cursor, header->misc, attr, record);
        hide_guest_code(header->misc, &record->sample);
    } else {
        memcpy(&record->time_ns, (const uint8_t *)header + record_time_offset(header),
               sizeof record->time_ns);
        record->type = decode_body(&cursor, header, record);
    }
    return !cursor.failed;
}
