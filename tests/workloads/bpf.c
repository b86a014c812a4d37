// Loads a BPF program named busy_filter, runs it for 500 ms, and unloads it. Exits 77 if the kernel
// will not load one.
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

enum {
    LENGTH = 2000
};

int main(void)
{
    static struct bpf_insn program[LENGTH];
    static char packet[64];

    for (int i = 0; i < LENGTH; i++) {
        program[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    }
    program[0].code = BPF_ALU64 | BPF_MOV | BPF_K;
    program[LENGTH - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = LENGTH, .prog_name = "busy_filter"};
    load.insns = (unsigned long)program;
    load.license = (unsigned long)"Apache-2.0";
    long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    for (double until = cpu_ms() + 500; cpu_ms() < until;) {
        static union bpf_attr run;
        run.test.prog_fd = (unsigned)fd;
        run.test.data_in = (unsigned long)packet;
        run.test.data_size_in = sizeof packet;
        run.test.repeat = 10000;
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0) {
            return 77;
        }
    }
    return 0;
}
