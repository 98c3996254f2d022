/* How `gpuanalyze capture` talks to an armed process: over a Unix socket with no file, whose name
 * follows from the process id. The kernel tells each side who the other is.
 *
 *   recorder  READY; or DENIED or BUSY, and hangs up
 *   command   REQUEST, with an empty file that is open for writing
 *   recorder  STARTED, or FAILED
 *   command   may stop sending, or die: either ends the window
 *   recorder  DONE, when it has closed the file */
#ifndef GPUPROF_CAPTURE_CHANNEL_H
#define GPUPROF_CAPTURE_CHANNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

enum capture_word {
    CAPTURE_HUNG_UP, /* never sent; also stands for what is no message */
    CAPTURE_READY,
    CAPTURE_DENIED,
    CAPTURE_BUSY,
    CAPTURE_REQUEST, /* its value is the window in nanoseconds, or 0 for no limit */
    CAPTURE_STARTED,
    CAPTURE_FAILED, /* its value is an errno value */
    CAPTURE_DONE,   /* likewise, of the last write that failed; or 0 */
};

struct capture_message {
    int64_t word, value;
};

struct capture_address {
    struct sockaddr_un name;
    socklen_t length;
};

struct capture_address capture_address_of(pid_t pid);

/* A socket of the right kind, or -1 with errno. */
int capture_socket(void);

/* Its uid is -1 if the kernel does not tell. */
struct ucred capture_peer(int channel);

/* Neither raises a signal. `file` is a descriptor that goes with the message, or -1. The receiver
 * closes it, and may pass NULL to take none. */
bool capture_send(int channel, struct capture_message message, int file);
struct capture_message capture_receive(int channel, int *file);

#endif
