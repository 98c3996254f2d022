/* A whole regular file, mapped read-only. */
#ifndef GPUANALYZE_FILE_BYTES_H
#define GPUANALYZE_FILE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct file_bytes {
    const uint8_t *data; /* NULL if the file is empty */
    size_t size;
    mode_t mode;
};

/* False, with a message, on failure. One that started zeroed may be closed either way. */
bool file_bytes_open(const char *path, struct file_bytes *file);
void file_bytes_close(struct file_bytes *file);

/* Gives back the memory of what has been read. It stays readable. */
void file_bytes_rest(const struct file_bytes *file);

#endif
