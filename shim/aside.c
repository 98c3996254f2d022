#include "shim/aside.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/packet.h"
#include "proto/rows.h"
#include "shim/job.h"
#include "shim/message.h"
#include "shim/settings.h"

enum {
    HEADER_MAX_BYTES = 128 << 10, /* a command line takes up to 64 KiB */
    MAX_RANKS = 1 << 20,
};

static const char *extension_of(const char *path)
{
    const char *file = basename(path);
    const char *dot = strrchr(file, '.');
    return dot && dot != file ? dot : file + strlen(file);
}

bool name_with_tag(char name[PATH_MAX], const char *path, const char *tag)
{
    const char *extension = extension_of(path);
    return snprintf(name, PATH_MAX, "%.*s.%s%s", (int)(extension - path), path, tag, extension) <
           PATH_MAX;
}

void announce(const char *path)
{
    const char *list_path = setting("GPUPROF_ANNOUNCE");
    if (!list_path)
        return;
    int list = open(list_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    int error = list < 0 ? errno : write_without_signal(list, path, strlen(path) + 1);
    if (error)
        say("cannot add to GPUPROF_ANNOUNCE, %s: %s", list_path, strerror(error));
    if (list >= 0)
        close(list);
}

static bool was_announced(const char *path)
{
    const char *list_path = setting("GPUPROF_ANNOUNCE");
    FILE *list = list_path ? fopen(list_path, "re") : NULL;
    if (!list)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool is_found = false;
    while (!is_found && getdelim(&entry, &capacity, '\0', list) > 0)
        is_found = strcmp(entry, path) == 0;
    free(entry);
    fclose(list);
    return is_found;
}

/* To `wanted`, or if that is taken, to it with the next free number. Creating the new name first
 * keeps any other process from choosing it too. */
static int move_to_free_name(const char *path, const char *wanted)
{
    char name[PATH_MAX], tag[16];
    snprintf(name, sizeof name, "%s", wanted);
    int reserved;
    for (unsigned number = 1;
         (reserved = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0; number++) {
        if (errno != EEXIST)
            return errno;
        snprintf(tag, sizeof tag, "%u", number);
        if (!name_with_tag(name, wanted, tag))
            return ENAMETOOLONG;
    }
    close(reserved);
    if (rename(path, name) != 0) {
        int error = errno;
        unlink(name);
        return error;
    }
    if (was_announced(path))
        announce(name);
    return 0;
}

/* False unless the file is a rank's trace. Its launch time is that of the process. */
static bool read_job(int descriptor, struct job *found)
{
    uint8_t *start = malloc(HEADER_MAX_BYTES);
    ssize_t size = start ? pread(descriptor, start, HEADER_MAX_BYTES, 0) : 0;
    ProtobufCBinaryData message;
    Gpuprof__Packet *packet = size > 0 && packet_check(start, size, &message) == PACKET_INTACT
                                  ? gpuprof__packet__unpack(NULL, message.len, message.data)
                                  : NULL;
    bool is_rank =
        packet && packet->body_case == GPUPROF__PACKET__BODY_HEADER && packet->header->has_rank;
    if (is_rank) {
        const Gpuprof__Header *header = packet->header;
        *found = (struct job){header->rank, header->world_size, "", header->start_unix_ns};
        if (header->job_id.len)
            snprintf(found->id, sizeof found->id, "%.*s", (int)header->job_id.len,
                     (const char *)header->job_id.data);
    }
    gpuprof__packet__free_unpacked(packet, NULL);
    free(start);
    return is_rank;
}

/* People reuse ids, so the time counts too. With no id, a rank that comes twice means a new job. */
static bool is_earlier_job(const struct job *other)
{
    return strcmp(other->id, job.id) != 0 || other->launch_unix_ns < job.launch_unix_ns ||
           (!job.id[0] && (other->rank == job.rank || other->world_size != job.world_size));
}

static int move_to_job_folder(const char *path, const struct job *owner)
{
    char id[65], wanted[PATH_MAX];
    snprintf(id, sizeof id, "%.64s", owner->id);
    for (char *at = id; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '.' ? *at : '-';
    const char *file = basename(path);
    if (snprintf(wanted, sizeof wanted, "%.*searlier%s%s/%s", (int)(file - path), path,
                 *id ? "-" : "", id, file) >= PATH_MAX)
        return ENAMETOOLONG;
    char *slash = strrchr(wanted, '/');
    *slash = '\0';
    mkdir(wanted, 0777); /* if this fails, so does the move */
    *slash = '/';
    return move_to_free_name(path, wanted);
}

static void move_if_of_job(const char *path, const struct job *earlier)
{
    int descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct job owner;
    if (read_job(descriptor, &owner) && strcmp(owner.id, earlier->id) == 0 &&
        owner.world_size == earlier->world_size && is_earlier_job(&owner) &&
        flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        move_to_job_folder(path, &owner);
    close(descriptor);
}

/* The other processes that wanted this name have it with a tag. */
static void move_namesakes(const char *path, const struct job *earlier)
{
    char other[PATH_MAX];
    const char *file = basename(path);
    int folder_length = (int)(file - path);
    size_t stem_length = (size_t)(extension_of(path) - file);
    snprintf(other, sizeof other, "%.*s.", folder_length, path);
    DIR *folder = opendir(other);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strncmp(name, file, stem_length) == 0 && name[stem_length] == '.' &&
            strcmp(name, file) != 0 &&
            snprintf(other, sizeof other, "%.*s%s", folder_length, path, name) < PATH_MAX)
            move_if_of_job(other, earlier);
    }
    closedir(folder);
}

/* If the earlier job had more ranks, ours share out those that have no successor. */
static void move_surplus_ranks(const struct job *earlier)
{
    if (job.world_size < 1)
        return;
    for (int64_t rank = job.rank + job.world_size; rank < earlier->world_size && rank < MAX_RANKS;
         rank += job.world_size) {
        char path[PATH_MAX];
        if (settings_output_of_rank(rank, path) && strcmp(path, settings.output) != 0 &&
            access(path, F_OK) == 0) {
            move_namesakes(path, earlier);
            move_if_of_job(path, earlier);
        }
    }
}

int move_aside(const char *path, int descriptor)
{
    struct job earlier;
    if (!job_has_peers() || !read_job(descriptor, &earlier) || !is_earlier_job(&earlier))
        return move_to_free_name(path, path);
    move_namesakes(path, &earlier);
    move_surplus_ranks(&earlier);
    return move_to_job_folder(path, &earlier);
}
