#include "analyzer/base/folder.h"

#include <dirent.h>
#include <fnmatch.h>

bool folder_list(const char *folder, const char *pattern, string_list *names)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD | FNM_EXTMATCH) == 0)
            APPEND(*names) = format_string("%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

bool folder_has(const char *folder, const char *pattern)
{
    DIR *listing = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = fnmatch(pattern, entry->d_name, FNM_PERIOD | FNM_EXTMATCH) == 0;
    if (listing)
        closedir(listing);
    return found;
}
