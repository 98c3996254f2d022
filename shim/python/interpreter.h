/* The CPython in this process, if any: where it keeps what we read, and the few of its functions
 * that need no GIL. Constant once interpreter_find has returned. */
#ifndef GPUPROF_PYTHON_INTERPRETER_H
#define GPUPROF_PYTHON_INTERPRETER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Byte offsets in one minor version's structures, on x86-64. 0 stands for "has none" where the
 * comment says so. */
struct layout {
    uint8_t thread_frame;  /* PyThreadState: the innermost frame, or a _PyCFrame that holds it */
    bool has_c_frame;      /* the latter */
    uint8_t c_frame_frame; /* _PyCFrame.current_frame */
    uint8_t frame_caller, frame_code, frame_instruction;
    uint8_t frame_owner; /* 0 in 3.10, whose frames are objects that count instructions */
    uint8_t frame_bytes; /* covers all of the above */
    uint8_t code_first_line, code_file, code_name, code_line_table;
    uint8_t code_version;               /* 0 before 3.12 */
    uint8_t code_bytes;                 /* from 3.11 on, the instructions follow */
    uint8_t ascii_bytes, compact_bytes; /* the headers of strings */
};

/* The same in every version. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16, /* of bytes and strings */
    BYTES_CONTENT = 32,
    STRING_STATE = 32,
    TYPE_BASIC_SIZE = 32,
    THREAD_NEXT = 8,
};

extern struct interpreter {
    atomic_bool is_readable; /* only then is the rest valid */
    char version[48];        /* empty if there is no interpreter */
    struct layout layout;
    uintptr_t code_type;
    uintptr_t text_start, text_end;       /* all of the interpreter's machine code */
    uintptr_t loop_start, loop_end;       /* the function that runs Python frames */
    uintptr_t runtime_start, runtime_end; /* its static state, with the GIL */
    uintptr_t (*this_thread)(void);
    uintptr_t (*main_interpreter)(void);
    uintptr_t (*first_thread)(uintptr_t main_interpreter);
    int (*is_finalizing)(void);
} interpreter;

/* Looks once, however often it is called. */
void interpreter_find(void);

/* For the start of the process: looks only if there is one already, since one may be loaded later.
 */
void interpreter_find_linked(void);

#endif
