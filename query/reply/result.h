// A Reply together with the name of the source that gave it, which is what every view shows.
#pragma once

#include "model/message.h"

// Whoever shows a result may trust the reply to be as reply_check() leaves it.
typedef struct {
    const char *source; // a file's name or an aggregator's address
    Pfleet__Reply *reply;
} QueryResult;

// Appends a notice of the client's own to the reply, and returns its text.
const char *result_add_notice(QueryResult *result, Arena *arena, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
