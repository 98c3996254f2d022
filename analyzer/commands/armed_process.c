#include "analyzer/commands/armed_process.h"

#include <errno.h>
#include <unistd.h>

#include "analyzer/base/folder.h"
#include "proto/ancestors.h"
#include "proto/capture_channel.h"

/* Longer than a recorder takes to end the capture before this one. */
enum { ANSWER_PATIENCE_SECONDS = 15 };

struct kin {
    pid_t pid, parent;
};

typedef ARRAY(pid_t) pid_list;
typedef ARRAY(struct armed_process) armed_list;

/* The process, and then its descendants. */
static pid_list family_of(pid_t pid)
{
    AUTO_FREE ARRAY(struct kin) all = {0};
    AUTO(strings_destroy) string_list names = {0};
    folder_list("/proc", "[1-9]*", &names);
    FOR_EACH (name, names) {
        pid_t other = (pid_t)strtol(*name, NULL, 10);
        if (other != pid)
            APPEND(all) = (struct kin){other, (pid_t)process_status(other, STATUS_PARENT)};
    }
    pid_list family = {0};
    APPEND(family) = pid;
    for (size_t i = 0; i < family.count; i++) {
        FOR_EACH (kin, all) {
            if (kin->parent == family.items[i])
                APPEND(family) = kin->pid;
        }
    }
    return family;
}

/* -1 unless that very process listens. One that has given up root may have begun to as root. */
static int connect_to(pid_t pid)
{
    struct capture_address address = capture_address_of(pid);
    struct timeval patience = {.tv_sec = ANSWER_PATIENCE_SECONDS};
    int channel = capture_socket();
    if (channel < 0)
        return -1;
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(channel, (struct sockaddr *)&address.name, address.length) == 0) {
        struct ucred peer = capture_peer(channel);
        if (peer.pid == pid && (peer.uid == geteuid() || peer.uid == 0))
            return channel;
    }
    close(channel);
    return -1;
}

static armed_list connect_to_armed(const pid_list *family)
{
    armed_list armed = {0};
    FOR_EACH (pid, *family) {
        int channel = process_owner(*pid) == geteuid() ? connect_to(*pid) : -1;
        if (channel >= 0)
            APPEND(armed) = (struct armed_process){*pid, channel};
        if (channel >= 0 && pid == family->items)
            break;
    }
    return armed;
}

static bool refuse_stranger(pid_t pid)
{
    return complain("process %d belongs to another user; only its owner can capture it", pid);
}

static bool explain_silence(const pid_list *family)
{
    pid_t pid = family->items[0];
    FOR_EACH (member, *family) {
        if (process_had_variable(*member, "GPUPROF_WINDOW", "manual"))
            return complain(
                "process %d has not used the GPU yet; try again once it has. If it has, "
                "its stderr says why it is not being recorded.",
                pid);
    }
    return complain("process %d is not armed. Start the program with: gpuanalyze record --window "
                    "manual -- COMMAND",
                    pid);
}

static bool refuse_several(pid_t pid, const armed_list *armed)
{
    AUTO_FREE char *list = NULL;
    FOR_EACH (process, *armed)
        append_text(&list, " %d", process->pid);
    return complain("process %d has started several armed processes; name one of them:%s", pid,
                    list);
}

static bool is_ready(const struct armed_process *process)
{
    pid_t pid = process->pid;
    errno = 0;
    switch (capture_receive(process->channel, NULL).word) {
    case CAPTURE_READY:
        return true;
    case CAPTURE_DENIED:
        return refuse_stranger(pid);
    case CAPTURE_BUSY:
        return complain("process %d is already being captured; try again when that has ended", pid);
    default:
        return errno == EAGAIN
                   ? complain("process %d does not answer: it is stopped, or its last capture is "
                              "still waiting for the disk",
                              pid)
                   : complain("process %d ended before the capture began", pid);
    }
}

bool armed_process_open(pid_t pid, struct armed_process *found)
{
    uid_t owner = process_owner(pid);
    if (owner != geteuid())
        return owner == NO_OWNER ? complain("there is no process %d", pid) : refuse_stranger(pid);
    AUTO_FREE pid_list family = family_of(pid);
    AUTO_FREE armed_list armed = connect_to_armed(&family);
    bool ok = !armed.count      ? explain_silence(&family)
              : armed.count > 1 ? refuse_several(pid, &armed)
                                : is_ready(armed.items);
    FOR_EACH (process, armed) {
        if (ok)
            *found = *process;
        else
            close(process->channel);
    }
    return ok;
}
