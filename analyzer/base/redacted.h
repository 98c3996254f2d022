/* Commands without their secrets, by the rules of proto/secrets.h. */
#ifndef GPUANALYZE_REDACTED_H
#define GPUANALYZE_REDACTED_H

#include "analyzer/base/memory.h"
#include "proto/secrets.h"

/* The command's next word. The caller frees it. */
char *redacted_word(struct redaction *redaction, const char *word);

/* The text of GPUPROF_PARAMS. The caller frees it. */
char *redacted_params(const char *params);

/* A line of source code, without the quoted secrets that a command would lose. The caller frees it.
 */
char *redacted_source_line(const char *line);

/* A command that ends with NULL, as a shell would need it typed. The caller frees it. */
char *redacted_command(char *const *words);

#endif
