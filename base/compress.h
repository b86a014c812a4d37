// zstd frames that know their size and carry a checksum.
#pragma once

#include <glib.h>

GBytes *compress_bytes(const void *bytes, size_t size);

// Fails with ERROR_INVALID for a damaged frame, and for one past `size_max` before inflating it.
GBytes *decompress_bytes(const void *frame, size_t frame_size, size_t size_max, GError **error);
