#include "shim/base/kernel.h"

size_t copy_pieces(void *to, size_t bytes, const struct iovec *pieces, size_t count)
{
    struct iovec whole = {to, bytes};
    /* The process's id will not do once its first thread has ended. */
    long self = kernel_call(SYS_gettid, 0, 0, 0, 0, 0);
    long copied =
        kernel_call(SYS_process_vm_readv, self, (long)&whole, 1, (long)pieces, (long)count);
    return copied > 0 ? (size_t)copied : 0;
}

size_t copy_memory(void *to, uintptr_t address, size_t bytes)
{
    return copy_pieces(to, bytes, &(struct iovec){(void *)address, bytes}, 1);
}
