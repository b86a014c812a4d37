// Copies the notices that hosts sent with their data into a reply, if they concern the selected
// processes.
#pragma once

#include "query/reply_builder.h"

// Adds the notices to a reply that already has its hosts.
bool reply_pass_on_notices(ReplyBuilder *builder, GError **error);
