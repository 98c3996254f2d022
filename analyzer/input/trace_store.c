#include "analyzer/input/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/redacted.h"
#include "analyzer/input/file_bytes.h"
#include "proto/columns.h"
#include "proto/packet.h"

/* Far above the recorder's ids, so that a string lost to damage is not taken for one of these. */
#define FIRST_SYMBOL_STRING_ID (INT64_C(1) << 32)
/* Keeps a batch within the format's limits, even if every name is kilobytes long. */
enum { FRAMES_PER_BATCH = 256 };

struct symbol_writer {
    FILE *file;
    struct packet_encoder encoder;
    int64_t first_string_id;
    struct interner strings;
    size_t strings_written;
    ARRAY(struct symbol_row) rows;
};

bool trace_hold(const char *path, int *descriptor)
{
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return true; /* loading it will say why */
    bool is_taken = flock(*descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat held, named;
    if (!is_taken && fstat(*descriptor, &held) == 0 && stat(path, &named) == 0 &&
        held.st_ino == named.st_ino)
        return true;
    trace_let_go(*descriptor);
    return false;
}

void trace_let_go(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static bool write_bytes(FILE *file, ProtobufCBinaryData bytes)
{
    if (!bytes.data)
        errno = EMSGSIZE;
    return bytes.data && fwrite(bytes.data, 1, bytes.len, file) == bytes.len;
}

static int64_t string_id(struct symbol_writer *writer, const char *text)
{
    return text ? writer->first_string_id + intern(&writer->strings, text, strlen(text)) : ABSENT;
}

static bool flush_symbols(struct symbol_writer *writer)
{
    if (!writer->rows.count)
        return true;
    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    batch.n_strings = writer->strings.entries.count - writer->strings_written;
    batch.strings = allocate(batch.n_strings, sizeof *batch.strings);
    Gpuprof__Text *texts = allocate(batch.n_strings, sizeof *texts);
    for (size_t i = 0; i < batch.n_strings; i++, writer->strings_written++) {
        const char *text = interner_key(&writer->strings, (uint32_t)writer->strings_written);
        gpuprof__text__init(batch.strings[i] = &texts[i]);
        SET_FIELD(&texts[i], id, writer->first_string_id + (int64_t)writer->strings_written);
        SET_FIELD(&texts[i], text, ((ProtobufCBinaryData){strlen(text), (uint8_t *)text}));
    }
    Gpuprof__Symbols symbols = GPUPROF__SYMBOLS__INIT;
    int64_t *storage = allocate(writer->rows.count, sizeof(struct symbol_row));
    columns_encode(&symbols.base, writer->rows.items, writer->rows.count, storage);
    batch.symbols = &symbols;
    bool written = write_bytes(writer->file, packet_encode_batch(&writer->encoder, &batch));
    free(storage);
    free(texts);
    free(batch.strings);
    writer->rows.count = 0;
    return written;
}

static bool write_symbols(struct symbol_writer *writer, const struct run *run)
{
    size_t frames = 0;
    FOR_EACH (frame, run->frames) {
        if (frame->stored || !frame->position_count)
            continue;
        for (uint32_t i = 0; i < frame->position_count; i++) {
            const struct position *position = &run->positions.items[frame->first_position + i];
            struct symbol_row row = {frame->id, string_id(writer, position->function),
                                     string_id(writer, position->file),
                                     position->file ? position->line : ABSENT};
            APPEND(writer->rows) = row;
        }
        if (++frames % FRAMES_PER_BATCH == 0 && !flush_symbols(writer))
            return false;
    }
    return flush_symbols(writer);
}

static size_t last_packet_offset(const struct file_bytes *trace)
{
    size_t last = 0;
    for (size_t at = 0, length; at < trace->size; at += length) {
        ProtobufCBinaryData message;
        last = at;
        length = packet_check(trace->data + at, trace->size - at, &message) == PACKET_INTACT
                     ? (size_t)(message.data - trace->data) + message.len - at
                     : packet_resynchronise(trace->data + at, trace->size - at);
    }
    return last;
}

/* A word of the command, or without `redaction` the params. Returns whether it held secrets. */
static bool redact_text(struct redaction *redaction, ProtobufCBinaryData *text)
{
    char *given = format_string("%.*s", (int)text->len, text->len ? (char *)text->data : "");
    char *redacted = redaction ? redacted_word(redaction, given) : redacted_params(given);
    bool has_secrets = strcmp(given, redacted) != 0;
    free(text->data);
    *text = (ProtobufCBinaryData){strlen(redacted), (uint8_t *)redacted};
    free(given);
    return has_secrets;
}

static bool redact_header(Gpuprof__Header *header)
{
    bool has_secrets = header->has_params && redact_text(NULL, &header->params);
    struct redaction redaction = {0};
    for (size_t i = 0; i < header->n_command; i++)
        has_secrets |= redact_text(&redaction, &header->command[i]);
    return has_secrets;
}

/* The header without its secrets, which the caller frees, and the size of the one in the file. NULL
 * if there are none. */
static Gpuprof__Packet *redacted_header(const struct file_bytes *trace, size_t *old_size)
{
    ProtobufCBinaryData message;
    if (packet_check(trace->data, trace->size, &message) != PACKET_INTACT)
        return NULL;
    Gpuprof__Packet *packet = gpuprof__packet__unpack(NULL, message.len, message.data);
    if (packet && packet->body_case == GPUPROF__PACKET__BODY_HEADER &&
        redact_header(packet->header)) {
        *old_size = (size_t)(message.data - trace->data) + message.len;
        return packet;
    }
    gpuprof__packet__free_unpacked(packet, NULL);
    return NULL;
}

bool trace_has_secrets(const char *path)
{
    struct file_bytes trace;
    if (!file_bytes_open(path, &trace))
        return false;
    Gpuprof__Packet *header = redacted_header(&trace, &(size_t){0});
    bool has_secrets = header != NULL;
    gpuprof__packet__free_unpacked(header, NULL);
    file_bytes_close(&trace);
    return has_secrets;
}

static bool write_trace(FILE *file, const struct run *run, const struct file_bytes *trace,
                        const Gpuprof__Process *process)
{
    struct symbol_writer writer = {
        .file = file, .first_string_id = max_i64(run->next_string_id, FIRST_SYMBOL_STRING_ID)};
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_PROCESS;
    packet.process = (Gpuprof__Process *)process;
    /* Before the last packet if that is the end or is cut short, so that it stays the last. */
    size_t split = run->gaps.cut || !run->gaps.no_end ? last_packet_offset(trace) : trace->size;
    size_t kept_from = 0;
    Gpuprof__Packet *header = redacted_header(trace, &kept_from);
    split = split < kept_from ? kept_from : split;
    uint8_t *data = (uint8_t *)trace->data;
    bool written = (!header || write_bytes(file, packet_encode(&writer.encoder, header))) &&
                   write_bytes(file, (ProtobufCBinaryData){split - kept_from, data + kept_from}) &&
                   write_symbols(&writer, run) &&
                   (!process || write_bytes(file, packet_encode(&writer.encoder, &packet))) &&
                   write_bytes(file, (ProtobufCBinaryData){trace->size - split, data + split});
    gpuprof__packet__free_unpacked(header, NULL);
    packet_encoder_destroy(&writer.encoder);
    interner_destroy(&writer.strings);
    free(writer.rows.items);
    return written;
}

/* A temporary file that is to take a trace's place. `file` is NULL if it could not be made. */
struct replacement {
    char *target, *temporary;
    FILE *file;
};

static struct replacement replacement_open(const char *path)
{
    /* Through a symbolic link, it is the file behind it that gets replaced. */
    char *target = realpath(path, NULL);
    target = target ? target : format_string("%s", path);
    char *temporary = format_string("%s.XXXXXX", target);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    return (struct replacement){target, temporary,
                                descriptor < 0 ? NULL : fdopen(descriptor, "wb")};
}

/* False, with errno, if the trace stays as it was. */
static bool replacement_close(struct replacement *replacement, bool is_written, mode_t mode)
{
    FILE *file = replacement->file;
    bool stored = is_written && fflush(file) == 0 && fchmod(fileno(file), mode) == 0 &&
                  fsync(fileno(file)) == 0 &&
                  rename(replacement->temporary, replacement->target) == 0;
    int error = errno;
    if (!stored && file)
        unlink(replacement->temporary);
    if (file)
        fclose(file);
    free(replacement->temporary);
    free(replacement->target);
    errno = error;
    return stored;
}

bool trace_store(const struct run *run, const Gpuprof__Process *process)
{
    if (run->is_foreign)
        return complain("%s: symbols can be stored only in gpuprof's own traces", run->path);
    struct file_bytes trace;
    if (!file_bytes_open(run->path, &trace))
        return false;
    struct replacement new = replacement_open(run->path);
    bool stored = replacement_close(&new, new.file &&write_trace(new.file, run, &trace, process),
                                    trace.mode) ||
                  complain("%s: cannot store symbols: %s. The trace is unchanged.", run->path,
                           strerror(errno));
    file_bytes_close(&trace);
    return stored;
}

static bool store_counters_as(const char *path, const struct file_bytes *trace,
                              const Gpuprof__Counters *counters)
{
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_COUNTERS;
    packet.counters = (Gpuprof__Counters *)counters;
    AUTO(packet_encoder_destroy) struct packet_encoder encoder = {0};
    size_t split = last_packet_offset(trace);
    uint8_t *data = (uint8_t *)trace->data;
    struct replacement new = replacement_open(path);
    bool is_written =
        new.file &&write_bytes(new.file, (ProtobufCBinaryData){split, data}) &&
        write_bytes(new.file, packet_encode(&encoder, &packet)) &&
        write_bytes(new.file, (ProtobufCBinaryData){trace->size - split, data + split});
    return replacement_close(&new, is_written, trace->mode);
}

bool trace_store_counters(const char *path, const struct file_bytes *trace,
                          const Gpuprof__Counters *counters)
{
    if (store_counters_as(path, trace, counters))
        return true;
    if (errno != ENOENT)
        return complain("%s: cannot store counters: %s", path, strerror(errno));
    AUTO_FREE char *rescued = format_string("rescued-%d-%s", (int)getpid(), file_name_of(path));
    if (!store_counters_as(rescued, trace, counters))
        return complain("the program removed %s, and %s cannot be written: %s", path, rescued,
                        strerror(errno));
    complain("the program removed the folder of %s, so that trace is now %s", path, rescued);
    return true;
}
