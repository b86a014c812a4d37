// Reads the text that `perf script` prints.
#pragma once

#include "formats/reader/import_file.h"

FormatRecognizer perf_script_recognize;
FormatReader perf_script_read;

// As perf_script_read(), but `leaves` has a line for each sample, with the frame that `perf report`
// would charge it to. That frame completes a call chain that lacks its leaf or the leaf's dso.
bool perf_script_read_with_leaves(ImportFile *file, ImportInput *leaves, GError **error);
