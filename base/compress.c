#include "base/compress.h"

#include <zstd.h>

#include "base/error.h"

GBytes *compress_bytes(const void *bytes, size_t size)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    size_t room = ZSTD_compressBound(size);
    void *frame = g_malloc(room);

    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t frame_size = ZSTD_compress2(context, frame, room, bytes, size);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(frame_size)) {
        g_error("cannot compress: %s", ZSTD_getErrorName(frame_size)); // out of memory
    }
    return g_bytes_new_take(g_realloc(frame, frame_size), frame_size);
}

GBytes *decompress_bytes(const void *frame, size_t frame_size, size_t size_max, GError **error)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_size);

    if (size == ZSTD_CONTENTSIZE_ERROR) {
        error_set(error, ERROR_INVALID, "the data is not a zstd frame");
        return NULL;
    }
    if (size == ZSTD_CONTENTSIZE_UNKNOWN) {
        error_set(error, ERROR_INVALID,
                  "the zstd frame does not state its size\n"
                  "hint: compress the data in one call, not as a stream");
        return NULL;
    }
    if (size > size_max) {
        error_set(error, ERROR_INVALID, "%llu bytes of data are past the limit of %zu", size,
                  size_max);
        return NULL;
    }
    g_autofree void *bytes = g_malloc(size + 1);
    size_t result = ZSTD_decompress(bytes, size, frame, frame_size);
    if (result != size) {
        error_set(error, ERROR_INVALID, "the data is damaged (%s)", ZSTD_getErrorName(result));
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}
