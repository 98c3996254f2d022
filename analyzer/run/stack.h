/* Walks an origin's stack from the inside out, and tells the user's code from that of the CUDA
 * runtime, nvcc's stubs, and toolkit, framework and system libraries. */
#ifndef GPUANALYZE_STACK_H
#define GPUANALYZE_STACK_H

#include "analyzer/run/python_files.h"

/* Sets is_library on each module. */
void stack_classify_modules(struct run *run);

/* Likewise on each position, once symbols are resolved. Walks need both. */
void stack_classify_positions(struct run *run);

bool module_is_interpreter(const struct module *module);

/* Whether the run's executable is an interpreter, and so no code of the user's. */
bool run_is_interpreted(const struct run *run);

/* What an interpreter was given to run. */
struct script {
    const char *text; /* NULL if nothing */
    char option;      /* 'm' for a module, 'c' for code, 0 for a file */
};

struct script run_script(const struct run *run);

/* Whether one of NVIDIA's numerical libraries made the call, for purposes of its own. */
bool stack_is_in_math_library(const struct run *run, const struct origin *origin);

/* Whether the module or the source file of any level matches one of the patterns (names.h). */
bool stack_passes_through(const struct run *run, const struct origin *origin,
                          const char *const *patterns);

bool stack_is_in_xla(const struct run *run, const struct origin *origin);

/* Whether the user's innermost level is a line of a script. */
bool stack_is_in_python(const struct run *run, const struct origin *origin);

struct stack_walk {
    /* The current level. */
    const struct frame *frame;
    const struct module *module; /* NULL if unknown or interpreted */
    struct position position;
    bool is_users;

    const struct run *run;
    const struct origin *origin;
    uint32_t next_frame, next_position;
    struct python_program python;
    const char *stub;
    bool passed_runtime, passed_wrapper;
};

/* for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) */
struct stack_walk stack_walk(const struct run *run, const struct origin *origin);
struct stack_walk stack_walk_from(const struct run *run, uint32_t frame); /* of a host sample */
bool stack_next(struct stack_walk *walk);

/* The current level as "scan.c:88 score_batch", or with the module and offset where the line is
 * unknown. The caller frees it. */
char *stack_describe(const struct stack_walk *walk);

#endif
