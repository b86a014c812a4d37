#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv); // optional
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
