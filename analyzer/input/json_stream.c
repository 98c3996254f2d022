#include "analyzer/input/json_stream.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define ZLIB_CONST
#include <zlib.h>

#include "analyzer/base/progress.h"
#include "analyzer/base/text.h"

enum { PIECE_BYTES = 1 << 20, MOST_BYTES_WITHOUT_KEY = 16 << 20, HEAD_BYTES = 4096 };

static size_t byte_order_mark_size(const uint8_t *data, size_t size)
{
    return size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static bool is_utf16(const uint8_t *data, size_t size)
{
    return size >= 4 && ((memcmp(data, "\xff\xfe", 2) == 0 && !data[3]) ||
                         (memcmp(data, "\xfe\xff", 2) == 0 && !data[2]));
}

static bool begins_like_json(const uint8_t *data, size_t size)
{
    /* One of our own traces begins with a newline and any byte, and then has this marker. */
    if (memmem(data, size, "gpuprof\xa7", 8))
        return false;
    size_t at = byte_order_mark_size(data, size);
    while (at < size && data[at] && strchr(" \t\r\n", data[at]))
        at++;
    return is_utf16(data, size) || (at < size && (data[at] == '{' || data[at] == '['));
}

bool json_stream_recognises(const struct file_bytes *file)
{
    if (file->size < 2)
        return false;
    if (memcmp(file->data, "\x1f\x8b", 2) != 0)
        return begins_like_json(file->data, file->size < HEAD_BYTES ? file->size : HEAD_BYTES);
    uint8_t head[HEAD_BYTES];
    z_stream stream = {.next_in = file->data,
                       .avail_in = file->size < PIECE_BYTES ? (uInt)file->size : PIECE_BYTES,
                       .next_out = head,
                       .avail_out = sizeof head};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        out_of_memory();
    while (inflate(&stream, Z_NO_FLUSH) == Z_STREAM_END && stream.avail_in && stream.avail_out)
        inflateReset(&stream);
    size_t size = sizeof head - stream.avail_out;
    inflateEnd(&stream);
    /* One that yields nothing is damaged, and reading it says so. */
    return !size || begins_like_json(head, size);
}

static bool unpacking_failed(const char *path, gzFile file)
{
    int code = Z_OK;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        complain("%s: %s", path, strerror(errno));
    else if (code != Z_OK)
        complain("%s: the gzip file is %s; copy it again", path,
                 code == Z_BUF_ERROR ? "cut short" : "damaged");
    return code != Z_OK;
}

static bool report_bad_json(const char *path, gzFile file, yajl_handle parser, size_t offset,
                            uint8_t *piece)
{
    /* Damage to a gzip file shows as nonsense first, and in its checksum only at the end. */
    while (!gzdirect(file) && gzread(file, piece, PIECE_BYTES) > 0)
        continue;
    if (unpacking_failed(path, file))
        return false;
    char *cause = (char *)yajl_get_error(parser, 0, NULL, 0);
    complain("%s: not valid JSON near byte %zu: %.*s", path,
             offset + yajl_get_bytes_consumed(parser), (int)strcspn(cause, "\n"), cause);
    yajl_free_error(parser, (unsigned char *)cause);
    return false;
}

static bool parse(const char *path, gzFile file, yajl_handle parser, uint8_t *piece,
                  const size_t *key_count)
{
    size_t offset = 0, last_key_offset = 0;
    struct stat status = {0};
    stat(path, &status);
    for (int size; (size = gzread(file, piece, PIECE_BYTES)) > 0; offset += (size_t)size) {
        progress_show("reading", (size_t)gzoffset(file), (size_t)status.st_size);
        if (!offset && is_utf16(piece, (size_t)size))
            return complain("%s: this text is UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
                            path);
        size_t skipped = offset ? 0 : byte_order_mark_size(piece, (size_t)size);
        size_t keys_before = *key_count;
        if (yajl_parse(parser, piece + skipped, (size_t)size - skipped) != yajl_status_ok)
            return report_bad_json(path, file, parser, offset + skipped, piece);
        last_key_offset = *key_count > keys_before ? offset : last_key_offset;
        if (offset - last_key_offset > MOST_BYTES_WITHOUT_KEY)
            return complain("%s: a JSON value is longer than the limit of 16 MiB", path);
    }
    if (unpacking_failed(path, file))
        return false;
    return yajl_complete_parse(parser) == yajl_status_ok ||
           complain("%s: the JSON is cut short after %zu bytes: it is still being written, or was "
                    "not copied whole",
                    path, offset);
}

bool json_stream_read(const char *path, const yajl_callbacks *callbacks, void *context,
                      const size_t *key_count)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return complain("%s: %s", path, strerror(errno));
    gzbuffer(file, PIECE_BYTES / 8);
    yajl_handle parser = yajl_alloc(callbacks, NULL, context);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    AUTO_FREE uint8_t *piece = allocate(PIECE_BYTES, 1);
    bool ok = parse(path, file, parser, piece, key_count);
    progress_clear();
    yajl_free(parser);
    gzclose(file);
    return ok;
}
