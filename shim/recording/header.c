#include "shim/recording/header.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proto/packet.h"
#include "proto/rows.h"
#include "proto/secrets.h"
#include "proto/version.h"
#include "shim/process/cores.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"
#include "shim/python/python.h"
#include "shim/recording/backends.h"

enum { COMMAND_MAX_BYTES = 64 << 10, COMMAND_MAX_WORDS = 1024 };

static void describe_command(Gpuprof__Header *header)
{
    static char text[COMMAND_MAX_BYTES + 1];
    static ProtobufCBinaryData words[COMMAND_MAX_WORDS];
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return;
    size_t size = fread(text, 1, COMMAND_MAX_BYTES, file);
    fclose(file);
    header->command = words;
    struct redaction redaction = {0};
    for (size_t at = 0; at < size && header->n_command < COMMAND_MAX_WORDS;
         at += strlen(text + at) + 1) {
        const char *word = secrets_redact(&redaction, text + at);
        if (!word)
            return;
        words[header->n_command++] = text_bytes(word);
    }
}

static void describe_job(Gpuprof__Header *header)
{
    const struct launch *launch = &settings.launch;
    if (launch->rank != ABSENT)
        SET_FIELD(header, rank, launch->rank);
    if (launch->world_size != ABSENT)
        SET_FIELD(header, world_size, launch->world_size);
    if (launch->job_id[0])
        SET_FIELD(header, job_id, text_bytes(launch->job_id));
    if (launch->run_id[0])
        SET_FIELD(header, run_id, text_bytes(launch->run_id));
}

static void describe_process(Gpuprof__Header *header)
{
    describe_command(header);
    SET_FIELD(header, executable, text_bytes(process_executable()));
    SET_FIELD(header, host, text_bytes(process_host()));
    SET_FIELD(header, pid, getpid());
    SET_FIELD(header, parent_pid, getppid());
    const char *interpreter = python_unknown_version();
    if (interpreter)
        SET_FIELD(header, unknown_interpreter, text_bytes(interpreter));
    const char *params = settings.params[0] ? secrets_redact_params(settings.params) : NULL;
    if (params)
        SET_FIELD(header, params, text_bytes(params));
    describe_job(header);
}

Gpuprof__Header *header_make(int64_t start_ns)
{
    static Gpuprof__Header header = GPUPROF__HEADER__INIT;
    if (!header.magic)
        describe_process(&header);
    header.magic = TRACE_MAGIC;
    header.recorder_version = GPUPROF_VERSION;
    SET_FIELD(&header, format_version, TRACE_FORMAT_VERSION);
    const struct backend *backend = backends_with_versions();
    if (backend) {
        SET_FIELD(&header, driver_version, backend->driver_version);
        SET_FIELD(&header, cupti_version, backend->tracer_version);
    }
    int64_t cores = usable_cores();
    if (cores != ABSENT)
        SET_FIELD(&header, cores, cores);
    SET_FIELD(&header, host_memory_bytes, usable_memory_bytes());
    SET_FIELD(&header, hashing, settings.hashing);
    SET_FIELD(&header, start_ns, start_ns);
    SET_FIELD(&header, start_unix_ns, process.start_unix_ns + (start_ns - process.start_ns));
    return &header;
}
