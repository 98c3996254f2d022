#include "shim/process/modules.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/base/clock.h"
#include "shim/process/process.h"

/* A fork is the writer. */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local bool is_forking;

/* Either side may hold a lock of the program's that the other needs. */
enum { FORK_PATIENCE_MS = 1000 };

static void before_fork(void)
{
    struct timespec deadline = lock_deadline(FORK_PATIENCE_MS);
    is_forking = pthread_rwlock_timedwrlock(&fork_lock, &deadline) == 0;
}

static void after_fork(void)
{
    modules_release_forks(is_forking);
}

static void after_fork_in_child(void)
{
    fork_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

void modules_watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

bool modules_hold_forks(void)
{
    if (pthread_rwlock_tryrdlock(&fork_lock) == 0)
        return true;
    struct timespec deadline = lock_deadline(FORK_PATIENCE_MS);
    return pthread_rwlock_timedrdlock(&fork_lock, &deadline) == 0;
}

void modules_release_forks(bool was_held)
{
    if (was_held)
        pthread_rwlock_unlock(&fork_lock);
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(const ElfW(Phdr) * segment, struct module *module)
{
    const uint8_t *notes = (const uint8_t *)(module->bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
        if (content + note->n_descsz > segment->p_memsz)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            module->build_id = notes + content;
            module->build_id_bytes = note->n_descsz;
        }
        at = round_up(content + note->n_descsz, alignment);
    }
}

struct address_search {
    uintptr_t address;
    struct module *found;
};

static int match_address(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct address_search *search = data;
    const ElfW(Phdr) *segments = object->dlpi_phdr, *end = segments + object->dlpi_phnum;
    for (const ElfW(Phdr) *segment = segments; segment < end; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz)
            continue;
        *search->found = (struct module){.name = object->dlpi_name,
                                         .bias = object->dlpi_addr,
                                         .segment_start = start,
                                         .segment_end = start + segment->p_memsz};
        for (const ElfW(Phdr) *notes = segments; notes < end; notes++) {
            if (notes->p_type == PT_NOTE)
                find_build_id(notes, search->found);
        }
        return true;
    }
    return false;
}

bool module_at(uintptr_t address, struct module *module)
{
    return dl_iterate_phdr(match_address, &(struct address_search){address, module});
}

static int read_unloads(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = object->dlpi_subs;
    return true;
}

unsigned long long modules_unloaded(void)
{
    unsigned long long count = 0;
    dl_iterate_phdr(read_unloads, &count);
    return count;
}

const char *module_path(const struct module *module, char buffer[PATH_MAX])
{
    if (!module->name[0])
        return process_executable();
    return module->name[0] != '/' && realpath(module->name, buffer) ? buffer : module->name;
}

struct name_search {
    const char *part;
    char *found;
};

static int match_name(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct name_search *search = data;
    if (!strstr(object->dlpi_name, search->part))
        return false;
    snprintf(search->found, PATH_MAX, "%s", object->dlpi_name);
    return true;
}

bool module_name_containing(const char *part, char name[PATH_MAX])
{
    return dl_iterate_phdr(match_name, &(struct name_search){part, name});
}
