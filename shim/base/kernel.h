/* System calls that go around the C library. They leave errno alone and cannot be interposed, so
 * they are safe in a signal handler, whatever it has interrupted. */
#ifndef GPUPROF_KERNEL_H
#define GPUPROF_KERNEL_H

#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Returns the result, or an errno value with a minus sign. A sixth argument is 0. */
static inline long kernel_call(long number, long first, long second, long third, long fourth,
                               long fifth)
{
    register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = fifth, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Copies pieces of this process's memory, one after another, and stops where a plain read would
 * crash. Returns how many bytes came. */
size_t copy_pieces(void *to, size_t bytes, const struct iovec *pieces, size_t count);
size_t copy_memory(void *to, uintptr_t address, size_t bytes);

#endif
