// Reads pprof profiles. A file may have its tables and its samples in any order, so it is read in
// passes: first the tables, which stay in memory, then the samples' labels, and then the samples.
#pragma once

#include "formats/reader/import_file.h"

FormatRecognizer pprof_recognize;
FormatReader pprof_read;
