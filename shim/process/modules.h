/* The executable and the libraries that are loaded. Any thread may call. */
#ifndef GPUPROF_MODULES_H
#define GPUPROF_MODULES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its name is valid while the module stays loaded. */
struct module {
    const char *name; /* as the loader has it: empty for the executable, and possibly relative */
    uintptr_t bias;
    uintptr_t segment_start, segment_end; /* of the segment that holds the address asked for */
};

struct module_identity {
    char name[PATH_MAX];
    uint8_t build_id[64];
    size_t build_id_bytes;
};

bool module_at(uintptr_t address, struct module *module);

/* For a module that may be unloaded at any moment: its name is then the copy in `identity`. */
bool module_identify(uintptr_t address, struct module *module, struct module_identity *identity);

/* Grows whenever a library is unloaded, after which an address may be another module's. */
unsigned long long modules_unloaded(void);

/* The module's absolute path, which may be in `buffer`. */
const char *module_path(const struct module *module, char buffer[PATH_MAX]);

/* Copies the name of the first loaded library whose name contains `part`. */
bool module_name_containing(const char *part, char name[PATH_MAX]);

/* Looking at modules, and unwinding, take a lock of the loader's that fork does not reset. A child
 * that was forked meanwhile would hang in its first dlopen. So once forks are watched, they wait
 * while any thread is between these two calls, which do not nest. Nobody waits for long. */
void modules_watch_forks(void);
bool modules_hold_forks(void);
void modules_release_forks(bool was_held);

#endif
