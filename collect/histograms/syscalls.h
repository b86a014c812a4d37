// The names of this architecture's system calls, and of their errors.
#pragma once

#include "base/units.h"

typedef struct {
    int32_t number;
    bool is_32_bit; // such programs have numbers of their own
} Syscall;

// "openat"; "syscall_999" or "syscall32_999" for one that the build's kernel headers lack.
ShortText syscall_name(Syscall call);

bool syscall_returns(Syscall call);

// The errno in what a system call returned; 0 if it succeeded.
uint32_t syscall_error(uint64_t result);

// "ENOENT"; "" for 0.
ShortText syscall_error_name(uint32_t error);
