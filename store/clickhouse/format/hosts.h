// The hosts of the continuous data. The metadata have the latest batch of each.
#pragma once

#include "store/clickhouse/format/dictionary.h"
#include "store/clickhouse/format/metadata.h"

// An array of Latest for the hosts whose data has not all expired, with their host infos loaded
// into the dictionary. The metadata must include METADATA_HOST.
GArray *cluster_hosts_read(ClusterDictionary *dictionary, const Metadata *metadata);
