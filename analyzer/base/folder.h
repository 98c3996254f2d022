/* What a folder holds. A pattern is the shell's, with its extensions such as @(a|b). */
#ifndef GPUANALYZE_FOLDER_H
#define GPUANALYZE_FOLDER_H

#include "analyzer/base/text.h"

/* Adds the names that match, with numbers in their order; strings_destroy releases them. False,
 * with errno, if the folder cannot be read. */
bool folder_list(const char *folder, const char *pattern, string_list *names);

bool folder_has(const char *folder, const char *pattern);

#endif
