/* The trace file: claiming a name without overwriting a trace, and appending to it whatever the
 * program does with its descriptors. After output_open, only the writer thread may call. */
#ifndef GPUPROF_OUTPUT_H
#define GPUPROF_OUTPUT_H

#include <stdbool.h>

#include <protobuf-c/protobuf-c.h>

/* Finds early what would keep output_open from working. False after one line with the cause. */
bool output_check(const char *path);

/* Creates and locks the trace, at `path` or next to it, and says where. False after one line that
 * gives the cause. */
bool output_open(const char *path);

/* For a capture: takes over an empty file, in a descriptor table that is not the program's. Returns
 * 0, or an errno value and has closed it. */
int output_adopt(int descriptor);

/* After a refusal to record: moves earlier runs' traces away, so that none passes for this one's.
 * Any thread may call it, after settings_read. */
void output_clear(void);

const char *output_path(void);

/* Gives the calling thread a descriptor table of its own that holds only the trace. */
void output_isolate(void);

/* Only the body must leave room for the rest. The next packet takes a note's place. */
enum packet_place { PLACE_BODY, PLACE_NOTE, PLACE_ENDING };

enum { OUTPUT_AT_CAP = -2 }; /* beside errno values: GPUPROF_MAX_SIZE is reached */

/* Appends all of the packet or none of it. Returns 0 or an errno value. */
int output_append(ProtobufCBinaryData packet, enum packet_place place);

/* How many more bytes the body may take under GPUPROF_MAX_SIZE. */
int64_t output_room(void);

/* Closes the trace and releases its lock. */
void output_close(void);

#endif
