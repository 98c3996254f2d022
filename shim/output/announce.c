#include "shim/output/announce.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "proto/announcements.h"
#include "shim/process/message.h"
#include "shim/process/settings.h"

void announce(const char *path)
{
    const char *list_path = setting(ANNOUNCE_VARIABLE);
    if (!list_path)
        return;
    int list = open(list_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    int error = list < 0 ? errno : write_without_signal(list, path, strlen(path) + 1);
    if (error)
        say("cannot add to GPUPROF_ANNOUNCE, %s: %s", list_path, strerror(error));
    if (list >= 0)
        close(list);
}

/* Of the list, when the moves began. A name that is added later is already another trace's. */
static off_t earlier_bytes;

static bool was_announced(const char *path)
{
    const char *list_path = setting(ANNOUNCE_VARIABLE);
    FILE *list = list_path ? fopen(list_path, "re") : NULL;
    if (!list)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool is_found = false;
    while (!is_found && ftello(list) < earlier_bytes && getdelim(&entry, &capacity, '\0', list) > 0)
        is_found = strcmp(entry, path) == 0;
    free(entry);
    fclose(list);
    return is_found;
}

static void announce_move(const char *from, const char *to, int error)
{
    if (!error && was_announced(from))
        announce(to);
}

struct newcomer announcing_newcomer(void)
{
    const char *list_path = setting(ANNOUNCE_VARIABLE);
    struct stat list;
    earlier_bytes = list_path && stat(list_path, &list) == 0 ? list.st_size : 0;
    return (struct newcomer){settings.launch, settings.destination, announce_move};
}
