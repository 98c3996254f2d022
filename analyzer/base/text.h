/* Outside text made safe to show, and messages to the user. */
#ifndef GPUANALYZE_TEXT_H
#define GPUANALYZE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "analyzer/base/memory.h"

/* Valid UTF-8 that cannot steer a terminal: control characters, direction overrides and invalid
 * bytes become \xNN. The caller frees it. */
char *printable(const void *bytes, size_t size);

/* `word` as a shell would need it typed. The caller frees it. */
char *shell_quoted(const char *word);

/* The same for each word of a command that ends with NULL. */
char *shell_command(char *const *words);

bool starts_with(const char *text, const char *prefix);
const char *file_name_of(const char *path);

/* Prints "gpuanalyze: ..." on stderr, made printable. Returns false, for `return complain(...)`. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For trying something whose failure is no news. */
void complaints_mute(bool mute);

/* Owns its strings, and starts zeroed. Notes are printable sentences for the user. */
typedef ARRAY(char *) string_list;
typedef string_list note_list;

void strings_destroy(string_list *strings);

/* A sentence that is already there is not added again. */
void notes_add(note_list *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notes_add_all(note_list *notes, const note_list *more);
#define notes_destroy strings_destroy

#endif
