// The check that makes a Reply safe to render, whoever wrote it.
#pragma once

#include "model/message.h"

// After this, rows have a cell for each key, a tree's numbers refer to what exists, and amounts,
// totals and trees are never NULL. A diff has a base and an event, its basis and noise are known
// ones, and it has a gate if that failed. Fails with ERROR_INVALID.
bool reply_check(Pfleet__Reply *reply, Arena *arena, GError **error);
