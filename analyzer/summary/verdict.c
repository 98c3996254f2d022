#include "analyzer/summary/verdict.h"

const char *verdict_key(enum verdict verdict)
{
    static const char *const keys[VERDICT_COUNT] = {
        "no-gpu-work", "compute-bound",     "transfer-bound",      "host-bound", "start-up-bound",
        "call-bound",  "memory-call-bound", "communication-bound", "idle",       "unfinished",
        "failed"};
    return keys[verdict];
}
