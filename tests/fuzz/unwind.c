// An ELF file: its layout, its CFI, and walks by that CFI over a stack made of its own bytes.
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "symbols/elf_layout.h"
#include "tests/fuzz/fuzzer.h"
#include "unwind/arch.h"
#include "unwind/unwind.h"

typedef struct {
    CfiTable *table;
    ElfSpan code;
} Program;

// Any return address is folded into the code, or walks would end at their first step.
static const UnwindRule *rule_at(void *context, UnwindFrame frame)
{
    const Program *program = context;
    const UnwindRule *rule =
        cfi_table_rule(program->table, program->code.address + frame.address % program->code.size);

    return rule != NULL ? rule : architecture.frame_pointer_rule;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_fd fd = memfd_create("input", MFD_CLOEXEC);
    StackCopy stack = {data, size, 0x10000};
    ElfLayout layout;

    if (write(fd, data, size) < 0 || !elf_layout_read(fd, &layout) || layout.code[0].size == 0) {
        return 0;
    }
    elf_layout_ensure_build_id(fd, &layout);
    g_autoptr(CfiTable) table = elf_layout_cfi(&layout, &fd);
    for (uint64_t leaf = 0; leaf < 2048; leaf += 13) {
        Registers registers = {.known = UINT64_MAX};
        for (size_t i = 0; i < REGISTER_COUNT; i++) {
            registers.values[i] = stack.address + leaf;
        }
        unwind(&registers, &stack, 16, rule_at, &(Program){table, layout.code[0]});
    }
    return 0;
}
