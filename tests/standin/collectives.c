/* The ranks that MPICH starts meet in a file in their working folder. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { MAX_COLLECTIVES = 1024, MAX_RANKS = 8, POLL_US = 200, PATIENCE_US = 30000000 };

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    if (!text)
        standin_fail("a collective outside a job");
    return (int)strtol(text, NULL, 10);
}

uint64_t collective_last_start_ns(uint64_t start_ns)
{
    static _Atomic uint64_t(*starts_ns)[MAX_RANKS];
    static int count;
    if (!starts_ns) {
        size_t size = MAX_COLLECTIVES * sizeof *starts_ns;
        int file = open("collectives", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        standin_require(ftruncate(file, (off_t)size) == 0, "no file to meet in");
        starts_ns = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
    }
    int size = number_in("PMI_SIZE");
    standin_require(count < MAX_COLLECTIVES && size <= MAX_RANKS, "too large a job");
    _Atomic uint64_t *ranks = starts_ns[count++];
    ranks[number_in("PMI_RANK")] = start_ns;
    for (int rank = 0; rank < size; rank++) {
        for (int waited_us = 0; !ranks[rank]; waited_us += POLL_US) {
            standin_require(waited_us < PATIENCE_US, "a rank never came to a collective");
            usleep(POLL_US);
        }
        start_ns = ranks[rank] > start_ns ? ranks[rank] : start_ns;
    }
    return start_ns;
}
