#include "proto/capture_channel.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

union attachment {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

struct capture_address capture_address_of(pid_t pid)
{
    /* Containers may share the names of sockets, and each have a process with this id. */
    struct stat pid_space = {0};
    stat("/proc/self/ns/pid", &pid_space);
    struct capture_address address = {.name.sun_family = AF_UNIX};
    int length = snprintf(address.name.sun_path + 1, sizeof address.name.sun_path - 1,
                          "gpuprof-%llu-%d", (unsigned long long)pid_space.st_ino, pid);
    address.length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    return address;
}

int capture_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

struct ucred capture_peer(int channel)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    /* Some sandboxes answer with the asking process, whoever is at the other end. */
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid == getpid())
        return (struct ucred){.uid = (uid_t)-1};
    return peer;
}

bool capture_send(int channel, struct capture_message message, int file)
{
    union attachment attachment = {.bytes = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message}, .msg_iovlen = 1};
    if (file >= 0) {
        attachment.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(attachment.bytes + CMSG_LEN(0), &file, sizeof file);
        packet.msg_control = &attachment;
        packet.msg_controllen = sizeof attachment;
    }
    return sendmsg(channel, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof message;
}

struct capture_message capture_receive(int channel, int *file)
{
    struct capture_message message;
    union attachment attachment = {.bytes = {0}};
    /* The kernel closes the descriptors for which there is no room. */
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message},
                            .msg_iovlen = 1,
                            .msg_control = &attachment,
                            .msg_controllen = file ? CMSG_LEN(sizeof *file) : 0};
    ssize_t size = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC | MSG_TRUNC);
    if (file)
        *file = -1;
    if (file && attachment.header.cmsg_type == SCM_RIGHTS)
        memcpy(file, attachment.bytes + CMSG_LEN(0), sizeof *file);
    return size == sizeof message ? message : (struct capture_message){CAPTURE_HUNG_UP, 0};
}
