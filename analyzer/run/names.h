/* Names of functions, kernels and the format's enums, as the user reads them. */
#ifndef GPUANALYZE_NAMES_H
#define GPUANALYZE_NAMES_H

#include "analyzer/run/run.h"

/* `name` itself unless it is a mangled C++ name. The run owns the result. */
const char *demangled(struct run *run, const char *name);

struct short_name {
    char text[160];
};

/* A C++ name without its return type and parameters. While it is longer than `width`, it then loses
 * its template arguments, innermost first, and its namespaces. */
struct short_name shortened(const char *name, size_t width);

/* The unqualified name alone: "scale" of "void ns::scale<float>(float*)". */
struct short_name bare_name(const char *name);

/* `patterns` are the shell's, and end with NULL. `text` may be NULL. */
bool matches_any(const char *text, const char *const *patterns);

/* Each gives "unknown" for ABSENT. */
const char *operation_name(int64_t operation);
const char *direction_name(int64_t direction);
const char *memory_name(int64_t memory);

/* Of any kind that is a span, except a range. */
const char *phase_name(enum phase_kind kind);

/* What happens at a site: its kernel, "pageable upload", or the API's name. */
struct short_name site_action(const struct site *site, size_t width);

/* NCCL's collectives are kernels that mostly wait for other ranks. */
bool is_communication(const char *kernel);

#endif
