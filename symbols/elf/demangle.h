// Turns the symbols of C++ and Rust into readable names.
#pragma once

// A C++ or Rust name as written in the source, without parameters or a symbol version. Any other
// name, and one that would grow past the limit on names, stays as it is.
char *demangle(const char *symbol);
