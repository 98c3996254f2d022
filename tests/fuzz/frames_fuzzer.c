/* The recorder's reader of unwind tables, on any bytes; and its unwinder, on any stack. */
#include <string.h>

#include "shim/stacks/code_map.h"
#include "shim/stacks/trails.h"

enum { INDEX_HEADER_BYTES = 12, ROW_BYTES = 8, ROWS = 8, DEPTH = 32, NEAR_BYTES = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The input starts with the index, whose rows say where functions are. */
static void read_as_tables(const uint8_t *bytes, size_t size)
{
    struct frame_tables tables = {bytes, bytes + size, bytes};
    for (size_t row = 0; row < ROWS && INDEX_HEADER_BYTES + (row + 1) * ROW_BYTES <= size; row++) {
        int32_t offset;
        memcpy(&offset, bytes + INDEX_HEADER_BYTES + row * ROW_BYTES, sizeof offset);
        frame_rule_at(&tables, (uintptr_t)bytes + (uintptr_t)offset + bytes[size - 1]);
    }
}

static void unwind(const struct stack_copy *copy, struct trail *trail)
{
    void *addresses[DEPTH];
    for (size_t depth = stack_copy_unwind(copy, 0, 0, addresses, DEPTH, trail); depth > 1;
         depth--) {
        if (!is_code((uintptr_t)addresses[depth - 1] - 1))
            __builtin_trap();
    }
}

/* Random words would seldom point anywhere. So some are moved into code, and some into the stack.
 */
static void read_as_stack(const uint8_t *bytes, size_t size)
{
    static struct stack_copy copy;
    copy.sp = (uintptr_t)1 << 40;
    const uintptr_t bases[] = {0, copy.sp, (uintptr_t)read_as_tables, (uintptr_t)strerror};
    copy.bytes = size < sizeof copy.words ? size : sizeof copy.words;
    memcpy(copy.words, bytes, copy.bytes);
    for (size_t i = 0; i < copy.bytes / sizeof *copy.words; i++) {
        uintptr_t base = bases[copy.words[i] >> 62];
        copy.words[i] = base ? base + copy.words[i] % NEAR_BYTES : copy.words[i];
    }
    copy.pc = copy.words[0];
    copy.bp = copy.words[1];
    code_map_refresh();
    struct trail trail = {0};
    unwind(&copy, &trail);
    /* As if the thread had gone on to other calls since. */
    size_t count = copy.bytes / sizeof *copy.words;
    if (count)
        copy.words[bytes[0] % count] = copy.words[bytes[size - 1] % count];
    if (trail_follow(&trail, size % 2, &copy))
        unwind(&copy, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_as_tables(bytes, size);
    read_as_stack(bytes, size);
    return 0;
}
