/* The vocabulary of secrets.c: which names announce a secret, and which words are one. */
#ifndef GPUPROF_SECRET_NAMES_H
#define GPUPROF_SECRET_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Of the value that follows a name. */
enum secrecy {
    NOT_SECRET,
    SECRET_UNLESS_NUMBER, /* --max-tokens, --key-size */
    SECRET,
    SECRET_AFTER_COLON, /* --user NAME:PASSWORD */
};

/* The name of an option with its dashes, or of a variable, field or header. */
enum secrecy secrecy_of_name(const char *name, size_t length);

/* A name that has neither a dash nor a sign, as in `--opts model.api_key VALUE`. */
enum secrecy secrecy_of_bare_name(const char *name, size_t length);

/* Whether more than one value may follow, as after --api-keys. */
bool names_a_list(const char *name, size_t length);

/* Whether the word is an access token in a form that its issuer has made recognisable. */
bool is_issued_token(const char *word, size_t length);

#endif
