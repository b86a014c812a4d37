// A ring record, under each layout that pfleet asks for.
#include <glib.h>
#include <string.h>

#include "collect/perf/record.h"
#include "tests/fuzz/fuzzer.h"
#include "unwind/arch.h"

// Lets AddressSanitizer judge what the record points to.
static void touch(const void *bytes, size_t size)
{
    g_free(g_memdup2(bytes, size));
}

static void touch_record(const Record *record)
{
    const SampleRecord *sample = &record->sample;
    const char *text = record->type == RECORD_MAPPING         ? record->mapping.path
                       : record->type == RECORD_COMM          ? record->comm.name
                       : record->type == RECORD_KERNEL_SYMBOL ? record->kernel_symbol.name
                       : record->type == RECORD_CGROUP        ? record->cgroup.path
                                                              : "";

    touch(text, strlen(text) + 1);
    if (record->type == RECORD_SAMPLE) {
        touch(sample->chain, sample->chain_length * sizeof(uint64_t));
        touch(sample->stack, sample->stack_size);
        touch(sample->registers,
              __builtin_popcountll(architecture.perf_registers) * sizeof(uint64_t));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t fields[] = {PERF_SAMPLE_PERIOD, PERF_SAMPLE_CALLCHAIN,
                                      PERF_SAMPLE_STACK_USER, PERF_SAMPLE_CGROUP};
    struct perf_event_attr attr = {.sample_regs_user = architecture.perf_registers};
    Record record;

    if (size < sizeof(struct perf_event_header) || size > UINT16_MAX) {
        return 0;
    }
    g_autofree struct perf_event_header *header = g_memdup2(data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        attr.sample_type |= header->size >> i & 1 ? fields[i] : 0;
    }
    header->size = (uint16_t)size;
    if (record_decode(header, &attr, &record)) {
        touch_record(&record);
    }
    return 0;
}
