// The table of system calls: how many, how many failed, and how long they took.
#pragma once

#include "cli/text/answer.h"

// Shows the reply's first histogram. `by_syscall` is the query's by_own_key.
void render_syscalls(Canvas *canvas, const Answer *answer, bool by_syscall);
