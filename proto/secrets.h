/* Takes passwords, keys and tokens out of a command line (docs/recording.md). The recorder uses it
 * before it writes a header, and the analyzer on all that it reads. */
#ifndef GPUPROF_SECRETS_H
#define GPUPROF_SECRETS_H

#include "proto/secret_names.h"

#define REDACTED "***"

/* What one word of a command says about the next. Starts zeroed. */
struct redaction {
    enum secrecy awaited;
    bool awaits_list, awaits_script;
};

/* The command's next word, with each secret replaced by REDACTED. The caller frees it. NULL if
 * memory ran out. */
char *secrets_redact(struct redaction *redaction, const char *word);

/* The same for the text of GPUPROF_PARAMS. */
char *secrets_redact_params(const char *params);

#endif
