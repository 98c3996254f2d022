/* Allocation and growing arrays. Running out of memory ends the analyzer with a message, since no
 * command has a partial result worth giving then. */
#ifndef GPUANALYZE_MEMORY_H
#define GPUANALYZE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Starts zeroed; free(array.items) releases it. Appending may move the items. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* The new last item, to be assigned to. */
#define APPEND(array)                                                                              \
    (*((array).items =                                                                             \
           grow_array((array).items, (array).count, &(array).capacity, sizeof *(array).items),     \
       &(array).items[(array).count++]))

/* Makes room for `wanted` items. */
#define RESERVE(array, wanted)                                                                     \
    do {                                                                                           \
        while ((array).capacity <= (wanted))                                                       \
            (array).items =                                                                        \
                enlarge_array((void *)(array).items, &(array).capacity, sizeof *(array).items);    \
    } while (0)

/* Appends zeroed items until there are `wanted`. */
#define EXTEND(array, wanted)                                                                      \
    do {                                                                                           \
        while ((array).count < (wanted))                                                           \
            APPEND(array) = (__typeof__(*(array).items)){0};                                       \
    } while (0)

/* For walks through large tables: the processor's own prefetching stops at each page's end. */
static inline void prefetch_ahead(const void *item)
{
    enum { PREFETCH_BYTES = 4096 };
    /* Arithmetic on a pointer may not leave its array. */
    __builtin_prefetch((const void *)((uintptr_t)item + PREFETCH_BYTES));
}

#define FOR_EACH(item, array)                                                                      \
    for (__typeof__(*(array).items) *(item) = (array).items;                                       \
         (item) && (item) < (array).items + (array).count; prefetch_ahead((item)++))

#define LAST(array) ((array).items[(array).count - 1])

#define SORT(array, compare)                                                                       \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

/* Before a local declaration. Each of its variables is released as the block is left: by a
 * function that takes its address, or for a pointer or an ARRAY, by free(). */
#define AUTO(destroy) __attribute__((cleanup(destroy)))
#define AUTO_FREE AUTO(free_variable)
void free_variable(void *variable);

/* An allocated struct, with these members set. */
#define NEW(type, ...) ((type *)duplicate(&(type){__VA_ARGS__}, sizeof(type)))
void *duplicate(const void *bytes, size_t size) __attribute__((returns_nonnull));

_Noreturn void out_of_memory(void);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *enlarge_array(void *items, size_t *capacity, size_t size) __attribute__((returns_nonnull));

static inline void *grow_array(void *items, size_t count, size_t *capacity, size_t size)
{
    return items && count < *capacity ? items : enlarge_array(items, capacity, size);
}

/* The caller frees the result. */
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

char *format_arguments(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Adds to an allocated text, which may start as NULL. */
void append_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
