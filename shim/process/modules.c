#include "shim/process/modules.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/base/clock.h"
#include "shim/base/loaded_objects.h"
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

static void find_build_id(const ElfW(Phdr) * segment, uintptr_t bias, struct module_identity *found)
{
    const uint8_t *notes = (const uint8_t *)(bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
        if (content + note->n_descsz > segment->p_memsz)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note->n_descsz <= sizeof found->build_id) {
            memcpy(found->build_id, notes + content, note->n_descsz);
            found->build_id_bytes = note->n_descsz;
        }
        at = round_up(content + note->n_descsz, alignment);
    }
}

static void copy_identity(const struct dl_phdr_info *object, struct module_identity *identity)
{
    snprintf(identity->name, sizeof identity->name, "%s", object->dlpi_name);
    identity->build_id_bytes = 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_NOTE)
            find_build_id(&object->dlpi_phdr[i], object->dlpi_addr, identity);
    }
}

struct address_search {
    uintptr_t address;
    struct module *found;
    struct module_identity *identity; /* may be NULL */
};

static bool match_address(const struct dl_phdr_info *object, void *data)
{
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
        if (search->identity) {
            copy_identity(object, search->identity);
            search->found->name = search->identity->name;
        }
        return true;
    }
    return false;
}

bool module_at(uintptr_t address, struct module *module)
{
    return module_identify(address, module, NULL);
}

bool module_identify(uintptr_t address, struct module *module, struct module_identity *identity)
{
    return each_loaded_object(match_address, &(struct address_search){address, module, identity});
}

static bool read_unloads(const struct dl_phdr_info *object, void *count)
{
    *(unsigned long long *)count = object->dlpi_subs;
    return true;
}

unsigned long long modules_unloaded(void)
{
    unsigned long long count = 0;
    each_loaded_object(read_unloads, &count);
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

static bool match_name(const struct dl_phdr_info *object, void *data)
{
    struct name_search *search = data;
    if (!strstr(object->dlpi_name, search->part))
        return false;
    snprintf(search->found, PATH_MAX, "%s", object->dlpi_name);
    return true;
}

bool module_name_containing(const char *part, char name[PATH_MAX])
{
    return each_loaded_object(match_name, &(struct name_search){part, name});
}
