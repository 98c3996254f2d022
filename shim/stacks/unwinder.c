#include "shim/stacks/unwinder.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "shim/base/symbols.h"
#include "shim/base/thread_local.h"
#include "shim/process/message.h"
#include "shim/process/process.h"

enum {
    PAGE_BYTES = 4096,
    KNOWN_PAGES = 16,
    KERNEL_SIGSET_BYTES = 8,
    CALLEE_SAVED_WORDS = 6, /* that a function may push below its frame pointer */
};

static struct {
    SYMBOL_MEMBER(unw_backtrace);
    SYMBOL_MEMBER(unw_tdep_getcontext);
    SYMBOL_MEMBER(unw_init_local);
    SYMBOL_MEMBER(unw_step);
    SYMBOL_MEMBER(unw_get_reg);
    SYMBOL_MEMBER(unw_get_save_loc);
    SYMBOL_MEMBER(unw_get_accessors);
    SYMBOL_MEMBER(unw_local_addr_space);
} libunwind;
static bool is_loaded;

/* Pages that this thread's current unwind has found readable; NULL outside one. They are kept no
 * longer, since in code without unwind tables libunwind follows rbp, which may point at a buffer
 * that the program frees next. */
static THREAD_LOCAL uintptr_t *known_pages;

/* The kernel reads the new mask before it rejects the operation, so this changes nothing. */
static bool is_readable(uintptr_t address)
{
    uintptr_t page = address / PAGE_BYTES;
    if (!page)
        return false;
    if (known_pages && known_pages[page % KNOWN_PAGES] == page)
        return true;
    int saved_errno = errno;
    syscall(SYS_rt_sigprocmask, ~0, page * PAGE_BYTES, NULL, KERNEL_SIGSET_BYTES);
    bool readable = errno != EFAULT;
    errno = saved_errno;
    if (readable && known_pages)
        known_pages[page % KNOWN_PAGES] = page;
    return readable;
}

/* libunwind's own accessor tests addresses through a pipe. After a program has closed all its
 * descriptors, that reads from one of the program's files and writes into another. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                         int is_write, void *cursor)
{
    (void)space, (void)cursor;
    bool spans_pages = address % PAGE_BYTES > PAGE_BYTES - sizeof *value;
    if (!is_readable(address) || (spans_pages && !is_readable(address + sizeof *value)))
        return -UNW_EINVAL;
    if (is_write)
        *(unw_word_t *)address = *value;
    else
        *value = *(const unw_word_t *)address;
    return 0;
}

/* The system's copy comes first: the program may load the same name later, and would get ours.
 * RTLD_LOCAL keeps libunwind's _Unwind_ functions away from C++ exceptions. */
static void *open_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library)
        return library;
    char bundled[PATH_MAX];
    snprintf(bundled, sizeof bundled, "%.*sgpuprof/%s",
             (int)(basename(process.shim_path) - process.shim_path), process.shim_path, name);
    return dlopen(bundled, RTLD_NOW | RTLD_LOCAL);
}

bool unwinder_load(void)
{
    /* A bundled libunwind has no search path that leads to its bundled liblzma. */
    void *lzma = open_library("liblzma.so.5");
    void *library = open_library("libunwind.so.8");
    is_loaded = library && LOAD_SYMBOL(libunwind, library, unw_backtrace) &&
                LOAD_SYMBOL(libunwind, library, unw_tdep_getcontext) &&
                LOAD_SYMBOL(libunwind, library, unw_init_local) &&
                LOAD_SYMBOL(libunwind, library, unw_step) &&
                LOAD_SYMBOL(libunwind, library, unw_get_reg) &&
                LOAD_SYMBOL(libunwind, library, unw_get_save_loc) &&
                LOAD_SYMBOL(libunwind, library, unw_get_accessors) &&
                LOAD_SYMBOL(libunwind, library, unw_local_addr_space);
    if (is_loaded)
        libunwind.unw_get_accessors(*libunwind.unw_local_addr_space)->access_mem = access_memory;
    else
        say("recording without stacks; install libunwind.so.8: %s", dlerror());
    if (lzma)
        dlclose(lzma);
    return is_loaded;
}

size_t unwinder_backtrace(void **addresses, size_t capacity)
{
    known_pages = (uintptr_t[KNOWN_PAGES]){0};
    int depth = is_loaded ? libunwind.unw_backtrace(addresses, (int)capacity) : 0;
    known_pages = NULL;
    return depth > 0 ? (size_t)depth : 0;
}

/* A frame's registers at the moment of its call, and where a callee has saved its rbp. */
struct frame_state {
    const uintptr_t *stack_pointer, *frame_pointer, *frame_pointer_slot;
};

static struct frame_state read_frame(unw_cursor_t *cursor)
{
    unw_word_t stack_pointer = 0, frame_pointer = 0;
    unw_save_loc_t saved = {.type = UNW_SLT_NONE};
    libunwind.unw_get_reg(cursor, UNW_REG_SP, &stack_pointer);
    libunwind.unw_get_reg(cursor, UNW_X86_64_RBP, &frame_pointer);
    libunwind.unw_get_save_loc(cursor, UNW_X86_64_RBP, &saved);
    return (struct frame_state){(const uintptr_t *)stack_pointer, (const uintptr_t *)frame_pointer,
                                saved.type == UNW_SLT_MEMORY ? (const uintptr_t *)saved.u.addr
                                                             : NULL};
}

struct word_list {
    struct stack_word *words;
    size_t count;
    const uintptr_t *anchor;
};

static bool add_word(struct word_list *list, const uintptr_t *slot)
{
    if (!slot || slot < list->anchor || list->count == STACK_MAX_WORDS)
        return false;
    list->words[list->count++] = (struct stack_word){slot, *slot};
    return true;
}

/* The return address inside a frame decides its size, unless the frame is found through rbp (after
 * alloca, say). Then an old return address may lie unchanged where the frame used to end, so the
 * saved rbp is a deciding word too. A realigned frame also stores its end just below its rbp. */
static bool add_frame_pointer_words(struct word_list *list, const struct frame_state *frame,
                                    const uintptr_t *frame_end)
{
    const uintptr_t *base = frame->frame_pointer;
    if (base < frame->stack_pointer || base > frame_end - 2)
        return true;
    if (!add_word(list, frame->frame_pointer_slot))
        return false;
    bool is_realigned = base != frame_end - 2 && base[1] == frame_end[-1];
    for (int i = 1; is_realigned && i <= CALLEE_SAVED_WORDS && base - i >= frame->stack_pointer;
         i++) {
        if (base[-i] == (uintptr_t)frame_end && !add_word(list, base - i))
            return false;
    }
    return true;
}

static size_t list_words(const uintptr_t *anchor, void *const *addresses, size_t depth,
                         struct stack_word words[STACK_MAX_WORDS])
{
    unw_context_t context;
    unw_cursor_t cursor;
    libunwind.unw_tdep_getcontext(&context);
    if (libunwind.unw_init_local(&cursor, &context) != 0)
        return 0;
    struct word_list list = {words, 0, anchor};
    struct frame_state frame = read_frame(&cursor);
    for (size_t level = 0; level < depth;) {
        if (libunwind.unw_step(&cursor) <= 0)
            return 0;
        struct frame_state caller = read_frame(&cursor);
        if (caller.stack_pointer <= frame.stack_pointer)
            return 0;
        /* A signal frame keeps its return address elsewhere, and fails here. */
        const uintptr_t *return_slot = caller.stack_pointer - 1;
        if (return_slot > anchor) {
            if (!is_readable((uintptr_t)return_slot) ||
                *return_slot != (uintptr_t)addresses[level] ||
                (level > 0 && !add_frame_pointer_words(&list, &frame, caller.stack_pointer)) ||
                !add_word(&list, return_slot))
                return 0;
            level++;
        }
        frame = caller;
    }
    return list.count;
}

size_t unwinder_deciding_words(const uintptr_t *anchor, void *const *addresses, size_t depth,
                               struct stack_word words[STACK_MAX_WORDS])
{
    known_pages = (uintptr_t[KNOWN_PAGES]){0};
    size_t count = list_words(anchor, addresses, depth, words);
    known_pages = NULL;
    return count;
}
