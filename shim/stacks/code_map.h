/* What is known of an address in the loaded modules' code, remembered so that most questions take
 * no lock. For one thread, between modules_hold_forks and modules_release_forks. */
#ifndef GPUPROF_CODE_MAP_H
#define GPUPROF_CODE_MAP_H

#include <stdbool.h>

#include "shim/stacks/frame_rules.h"

/* Catches up with the loader. True if a module has been unloaded since the last call. */
bool code_map_refresh(void);

bool is_code(uintptr_t address);

struct code_facts {
    uintptr_t return_address;
    struct frame_rule rule; /* of the instruction before it */
    bool follows_call;
    int32_t least_frame_bytes; /* of a FRAME_FROM_BP, by its function's first instructions */
};

/* Valid until the next call. Any address may be asked for. */
const struct code_facts *code_facts_at(uintptr_t return_address);

#endif
