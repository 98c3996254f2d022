#include "proto/earlier_traces.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/packet.h"
#include "proto/rows.h"

enum {
    HEADER_MAX_BYTES = 512 << 10, /* a command line takes up to 64 KiB, and more once redacted */
    MAX_RANKS = 1 << 20,
};

#define ANY_TAGS "+(.?(pid)+([-0-9]))"
#define ANY_NUMBER "\x01" /* in a path, until it is made a wildcard */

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

/* To `wanted`, or if that is taken, to it with the next free number. Creating the new name first
 * keeps any other process from choosing it too. */
static int rename_to_free_name(const char *path, const char *wanted, char name[PATH_MAX])
{
    char tag[16];
    snprintf(name, PATH_MAX, "%s", wanted);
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
    int error = rename(path, name) == 0 ? 0 : errno;
    if (error)
        unlink(name);
    return error;
}

static int move_to_free_name(const struct newcomer *newcomer, const char *path, const char *wanted)
{
    char name[PATH_MAX];
    int error = rename_to_free_name(path, wanted, name);
    newcomer->tell(path, name, error);
    return error;
}

static void copy_text(char *text, size_t size, ProtobufCBinaryData bytes)
{
    if (bytes.len)
        snprintf(text, size, "%.*s", (int)bytes.len, (const char *)bytes.data);
}

/* Its start is that of the process. A file without a header has no rank and no ids. */
static struct launch read_owner(int descriptor)
{
    struct launch owner = {.rank = ABSENT};
    uint8_t *start = malloc(HEADER_MAX_BYTES);
    ssize_t size = start ? pread(descriptor, start, HEADER_MAX_BYTES, 0) : 0;
    ProtobufCBinaryData message;
    Gpuprof__Packet *packet = size > 0 && packet_check(start, size, &message) == PACKET_INTACT
                                  ? gpuprof__packet__unpack(NULL, message.len, message.data)
                                  : NULL;
    if (packet && packet->body_case == GPUPROF__PACKET__BODY_HEADER) {
        const Gpuprof__Header *header = packet->header;
        owner.rank = header->has_rank ? header->rank : ABSENT;
        owner.world_size = header->has_world_size ? header->world_size : ABSENT;
        owner.pid = header->pid;
        owner.start_unix_ns = header->start_unix_ns;
        copy_text(owner.job_id, sizeof owner.job_id, header->job_id);
        copy_text(owner.run_id, sizeof owner.run_id, header->run_id);
    }
    gpuprof__packet__free_unpacked(packet, NULL);
    free(start);
    return owner;
}

/* People reuse ids, so the time counts too. With no id, a rank that comes twice means a new job. */
static bool is_earlier_job(const struct launch *ours, const struct launch *other)
{
    return other->rank != ABSENT && (strcmp(other->job_id, ours->job_id) != 0 ||
                                     other->start_unix_ns < ours->start_unix_ns ||
                                     (!ours->job_id[0] && (other->rank == ours->rank ||
                                                           other->world_size != ours->world_size)));
}

static int move_to_job_folder(const struct newcomer *newcomer, const char *path, const char *job_id)
{
    char id[65], wanted[PATH_MAX];
    snprintf(id, sizeof id, "%.64s", job_id);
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
    return move_to_free_name(newcomer, path, wanted);
}

int move_to_earlier(const struct newcomer *newcomer, const char *path)
{
    return move_to_job_folder(newcomer, path, "");
}

static void move_if_of_job(const struct newcomer *newcomer, const char *path,
                           const struct launch *earlier)
{
    int descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct launch owner = read_owner(descriptor);
    if (strcmp(owner.job_id, earlier->job_id) == 0 && owner.world_size == earlier->world_size &&
        is_earlier_job(&newcomer->launch, &owner) && flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        move_to_job_folder(newcomer, path, owner.job_id);
    close(descriptor);
}

/* The other processes that wanted this name have it with a tag. */
static void move_namesakes(const struct newcomer *newcomer, const char *path,
                           const struct launch *earlier)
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
            move_if_of_job(newcomer, other, earlier);
    }
    closedir(folder);
}

static bool path_of_rank(const struct destination *destination, int64_t rank,
                         struct trace_path *path)
{
    char number[24];
    snprintf(number, sizeof number, "%lld", rank == ABSENT ? 0 : (long long)rank);
    return destination_path(destination, number, path);
}

/* If the earlier job had more ranks, ours share out those that have no successor. */
static void move_surplus_ranks(const struct newcomer *newcomer, const char *own_path,
                               const struct launch *earlier)
{
    const struct launch *ours = &newcomer->launch;
    if (ours->world_size < 1)
        return;
    for (int64_t rank = ours->rank + ours->world_size;
         rank < earlier->world_size && rank < MAX_RANKS; rank += ours->world_size) {
        struct trace_path path;
        if (path_of_rank(&newcomer->destination, rank, &path) && strcmp(path.text, own_path) != 0 &&
            access(path.text, F_OK) == 0) {
            move_namesakes(newcomer, path.text, earlier);
            move_if_of_job(newcomer, path.text, earlier);
        }
    }
}

int move_out_of_the_way(const struct newcomer *newcomer, const char *path, int descriptor)
{
    if (!launch_has_peers(&newcomer->launch))
        return move_to_free_name(newcomer, path, path);
    struct launch earlier = read_owner(descriptor);
    if (!is_earlier_job(&newcomer->launch, &earlier))
        return move_to_free_name(newcomer, path, path);
    move_namesakes(newcomer, path, &earlier);
    move_surplus_ranks(newcomer, path, &earlier);
    return move_to_job_folder(newcomer, path, earlier.job_id);
}

/* Whether `path` is `name` with a tag that the recorder gives: one that matches `tags`. */
static bool is_namesake(const char *path, const char *name, const char *tags)
{
    const char *extension = extension_of(name);
    size_t stem_length = (size_t)(extension - name), length = strlen(path);
    if (length < strlen(name) || strncmp(path, name, stem_length) != 0 ||
        strcmp(path + length - strlen(extension), extension) != 0)
        return false;
    char tag[PATH_MAX];
    snprintf(tag, sizeof tag, "%.*s", (int)(length - strlen(name)), path + stem_length);
    return fnmatch(tags, tag, FNM_EXTMATCH) == 0;
}

struct clearance {
    const struct newcomer *newcomer;
    struct destination destination; /* of a rank, or of a process that is none */
    int64_t start_unix_ns;
    bool is_for_other_kind; /* of job; all else stays */
};

/* Behind a launcher, the other ranks may have finished before this one began. */
static bool is_of_earlier_run(const struct clearance *clearance, const struct launch *owner)
{
    const struct launch *ours = &clearance->newcomer->launch;
    if (owner->start_unix_ns >= clearance->start_unix_ns)
        return false;
    if (clearance->is_for_other_kind)
        return owner->rank != ABSENT && launch_has_peers(owner) != launch_has_peers(ours);
    if (launch_has_peers(ours) && owner->rank != ABSENT && owner->rank != ours->rank)
        return is_earlier_job(ours, owner);
    return true;
}

/* A folder is read as a whole, and so are names with pids, so there a number would not put a trace
 * out of sight. Elsewhere a lone trace with a number is already out of the way. */
static void clear_file(const struct clearance *clearance, const char *path, int descriptor)
{
    struct launch owner = read_owner(descriptor);
    struct destination destination = clearance->destination;
    char pid[24];
    snprintf(pid, sizeof pid, "%lld", (long long)owner.pid);
    destination.pid = destination.pid ? pid : NULL;
    struct trace_path name;
    if (!owner.start_unix_ns || !is_of_earlier_run(clearance, &owner) ||
        !path_of_rank(&destination, owner.rank, &name))
        return;
    bool is_lone = !launch_has_peers(&owner) && !destination_is_folder(&destination) &&
                   !(destination.pattern && strstr(destination.pattern, "%p"));
    if (strcmp(path, name.text) != 0 &&
        !is_namesake(path, name.text, is_lone ? ".pid+([-0-9])" : ANY_TAGS))
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return;
    if (is_lone && strcmp(path, name.text) == 0)
        move_to_free_name(clearance->newcomer, path, path);
    else
        move_to_job_folder(clearance->newcomer, path, owner.job_id);
}

/* Finds the name, with and without tags, and more. The caller frees `found` if this is true. */
static bool find_names(const char *name, glob_t *found)
{
    char wildcard[2 * PATH_MAX + 2], *out = wildcard;
    for (const char *at = name, *end = extension_of(at); at < end && at < name + PATH_MAX; at++) {
        if (strchr("\\*?[", *at))
            *out++ = '\\';
        *out++ = (char)(*at == *ANY_NUMBER ? '*' : *at);
    }
    stpcpy(out, "*");
    return glob(wildcard, 0, NULL, found) == 0;
}

/* Negative unless it is a file with something in it. */
static int open_trace(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size
               ? open(path, O_RDONLY | O_CLOEXEC)
               : -1;
}

static void clear_path(const struct clearance *clearance, const char *path)
{
    int descriptor = open_trace(path);
    if (descriptor >= 0) {
        clear_file(clearance, path, descriptor);
        close(descriptor);
    }
}

static void clear_names(const struct clearance *clearance)
{
    struct trace_path name;
    glob_t found;
    if (!destination_path(&clearance->destination, ANY_NUMBER, &name) ||
        !find_names(name.text, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        clear_path(clearance, found.gl_pathv[i]);
    globfree(&found);
}

void move_earlier_runs(const struct newcomer *newcomer, int64_t start_unix_ns)
{
    struct clearance clearance = {newcomer, newcomer->destination, start_unix_ns, false};
    clearance.destination.precedes_launcher = true;
    clearance.destination.pid = ANY_NUMBER;
    clearance.destination.has_peers = true;
    clear_names(&clearance);
    clearance.destination.has_peers = false;
    clear_names(&clearance);
}

void move_job_of_other_kind(const struct newcomer *newcomer, int64_t start_unix_ns)
{
    struct clearance clearance = {newcomer, newcomer->destination, start_unix_ns, true};
    clearance.destination.has_peers = !launch_has_peers(&newcomer->launch);
    struct trace_path name;
    if (clearance.destination.has_peers)
        clear_names(&clearance);
    else if (destination_path(&clearance.destination, "0", &name))
        clear_path(&clearance, name.text); /* without reading a large job's every header */
}

static struct launch owner_of(const char *path)
{
    int descriptor = open_trace(path);
    if (descriptor < 0)
        return (struct launch){.rank = ABSENT};
    struct launch owner = read_owner(descriptor);
    close(descriptor);
    return owner;
}

void find_siblings(const char *path, void (*take)(const char *sibling, void *context),
                   void *context)
{
    struct launch ours = owner_of(path);
    glob_t found;
    if (!ours.run_id[0] || launch_has_peers(&ours) || !find_names(path, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *other = found.gl_pathv[i];
        if (is_namesake(other, path, ANY_TAGS) && strcmp(owner_of(other).run_id, ours.run_id) == 0)
            take(other, context);
    }
    globfree(&found);
}
