// The view HISTOGRAMS as JSON, as `pfleet hist --json` prints it.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "query/reply/result.h"

void json_write_histograms(FILE *file, const QueryResult *result);

// Adds a histogram's count, sum, mean and percentiles to an object.
void json_put_distribution(json_t *object, const Pfleet__Histogram *histogram);
