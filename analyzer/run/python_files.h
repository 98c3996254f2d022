/* Whose Python code a frame runs, judged by its file's name alone (docs/python.md). */
#ifndef GPUANALYZE_PYTHON_FILES_H
#define GPUANALYZE_PYTHON_FILES_H

#include "analyzer/run/names.h"

/* In rising order of the claim to be the user's. */
enum python_owner {
    PYTHON_LIBRARY,   /* a framework, the standard library, or what they generate */
    PYTHON_LAUNCHER,  /* a few lines that start a program, such as the script that pip makes */
    PYTHON_INSTALLED, /* any other installed package */
    PYTHON_USER,
};

/* What counts as the user's code in one stack: that of the highest owner in it. Among installed
 * packages it is the outermost, which is then the program. */
struct python_program {
    enum python_owner owner;
    const char *package_file; /* for PYTHON_INSTALLED */
};

/* NULL for a native frame. */
static inline struct position *python_position_of(const struct run *run, const struct frame *frame)
{
    bool is_python = frame->module == NONE && frame->position_count &&
                     run->positions.items[frame->first_position].file;
    return is_python ? &run->positions.items[frame->first_position] : NULL;
}

/* Sets python_owner on each such position, which the next two need. A comprehension gets the name
 * of its function. */
void python_classify_positions(struct run *run);

struct python_program python_program_of(const struct run *run, uint32_t innermost_frame);
bool python_is_users(const struct python_program *program, const struct position *position);

/* Whether the file, which may be a binary, is in the program's own installed package, or in one
 * that GPUPROF_USER_PACKAGES names. `program` may be NULL. */
bool python_is_in_users_package(const struct python_program *program, const char *path);

bool python_is_installed(const char *path);
bool python_is_standard(const char *path);

/* What is imported to get the file: "torch", "json", or the name of a lone module. */
struct short_name python_package_of(const char *path);

#endif
