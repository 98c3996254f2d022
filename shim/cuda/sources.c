#include "shim/cuda/sources.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { STACK_SLOTS = 256, LOOKED_AT_BYTES = 32 << 20 };

/* A line reads "7f00-7f80 r--p ...". 0 if the list does not say. */
static int64_t access_flag(uintptr_t address)
{
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file)
        return 0;
    int64_t flag = 0;
    char *line = NULL, *rest;
    for (size_t size = 0; !flag && getline(&line, &size, file) > 0;) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start <= address && address < end)
            flag = rest[2] == 'w' ? CALL_WRITABLE_SOURCE : CALL_READ_ONLY_SOURCE;
    }
    free(line);
    fclose(file);
    return flag;
}

void source_describe(struct call_row *upload, uintptr_t address)
{
    static _Atomic int64_t uploaded_bytes[STACK_SLOTS];
    int64_t before =
        atomic_fetch_add_explicit(&uploaded_bytes[(uint64_t)upload->stack_id % STACK_SLOTS],
                                  upload->bytes, memory_order_relaxed);
    if (before < LOOKED_AT_BYTES && before + upload->bytes >= LOOKED_AT_BYTES)
        upload->flags |= access_flag(address);
}
