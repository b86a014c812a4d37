// The names of this architecture's system calls, and of their errors.
#pragma once

#include "base/units.h"

// "openat"; "syscall_999" for one that the build's kernel headers lack.
Short syscall_name(int32_t number);

bool syscall_returns(int32_t number);

// The errno in what a system call returned; 0 if it succeeded.
uint32_t syscall_error(uint64_t result);

// "ENOENT"; "" for 0.
Short syscall_error_name(uint32_t error);
