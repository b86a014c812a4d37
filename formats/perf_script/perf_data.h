// Reads perf.data by running `perf script`, since only perf knows all of that format, and where the
// recorded binaries are.
#pragma once

#include "formats/reader/import_file.h"

FormatRecognizer perf_data_recognize;
FormatReader perf_data_read;
