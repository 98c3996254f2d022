#include "shim/python/frames.h"

#include "shim/python/code.h"
#include "shim/python/interpreter.h"
#include "shim/queues/definitions.h"

enum {
    FIRST_INTERNAL_OWNER = 3, /* such frames only mark where C called Python */
    POINTER_TAG_BITS = 3,     /* from 3.14 on */
    INSTRUCTION_BYTES = 2,
    PAGE_BYTES = 4096,
};

static uintptr_t innermost_frame(enum whose whose, uintptr_t thread)
{
    const struct layout *layout = &interpreter.layout;
    uintptr_t frame = follow(whose, thread, layout->thread_frame);
    return layout->has_c_frame ? follow(whose, frame, layout->c_frame_frame) : frame;
}

static int64_t instruction_offset(const uint8_t *frame, uintptr_t code)
{
    const struct layout *layout = &interpreter.layout;
    if (!layout->frame_owner)
        return (int64_t)int_at(frame, layout->frame_instruction) * INSTRUCTION_BYTES;
    return (int64_t)(word_at(frame, layout->frame_instruction) - code - layout->code_bytes);
}

/* Beyond the limit, the outer frames have been written round and round. */
static void straighten_outer_frames(struct frame_reader *reader, size_t seen)
{
    struct python_frame ring[OUTER_FRAMES], *outer = reader->frames + INNER_FRAMES;
    memcpy(ring, outer, sizeof ring);
    for (size_t i = 0; i < OUTER_FRAMES; i++)
        outer[i] = ring[(seen - INNER_FRAMES + i) % OUTER_FRAMES];
}

/* From 3.11 on, a frame mostly lies just above its caller, so one copy serves many. The frames that
 * mark calls from C lie elsewhere, and get the second window. */
static const uint8_t *view_through_windows(struct frame_window windows[2], uintptr_t frame)
{
    size_t frame_bytes = interpreter.layout.frame_bytes;
    for (int i = 0; i < 2; i++) {
        if (frame >= windows[i].start && frame <= windows[i].end - frame_bytes && windows[i].end) {
            windows[i].is_older = false;
            windows[!i].is_older = true;
            return windows[i].bytes + (frame - windows[i].start);
        }
    }
    struct frame_window *window = &windows[windows[1].is_older];
    uintptr_t page = frame - frame % PAGE_BYTES, end = frame + frame_bytes;
    window->start = end - page > sizeof window->bytes ? end - sizeof window->bytes : page;
    window->end = 0;
    if (end < frame || !view(OTHER_THREAD, window->start, end - window->start, window->bytes))
        return NULL;
    window->end = end;
    return view_through_windows(windows, frame);
}

bool frames_read(struct frame_reader *reader, enum whose whose, uintptr_t thread, size_t limit)
{
    const struct layout layout = interpreter.layout;
    reader->windows[0].end = reader->windows[1].end = 0;
    uintptr_t next = innermost_frame(whose, thread), last_code = 0;
    size_t seen = 0;
    while (next && limit--) {
        const uint8_t *frame = whose == OWN_THREAD ? (const uint8_t *)next
                                                   : view_through_windows(reader->windows, next);
        if (!frame)
            break;
        next = word_at(frame, layout.frame_caller);
        uintptr_t code = word_at(frame, layout.frame_code) & ~(uintptr_t)POINTER_TAG_BITS;
        if ((layout.frame_owner && frame[layout.frame_owner] >= FIRST_INTERNAL_OWNER) ||
            code == last_code)
            continue;
        size_t slot =
            seen < INNER_FRAMES ? seen : INNER_FRAMES + (seen - INNER_FRAMES) % OUTER_FRAMES;
        reader->frames[slot] = (struct python_frame){code, instruction_offset(frame, code)};
        last_code = code;
        seen++;
    }
    if (seen > PYTHON_MAX_FRAMES)
        straighten_outer_frames(reader, seen);
    reader->count = seen < PYTHON_MAX_FRAMES ? seen : PYTHON_MAX_FRAMES;
    return seen > 0;
}

/* Frames without source, such as the one that cleans up after __init__, are left out. */
__attribute__((noinline)) static int64_t define_each(const struct frame_reader *reader, int64_t id)
{
    struct code_names names;
    for (size_t i = reader->count; i--;) {
        const struct python_frame *frame = &reader->frames[i];
        const uint8_t *object = code_object(frame->code);
        int line = object ? code_line(object, frame->offset, NULL) : 0;
        if (line && code_names(object, &names, NULL))
            id = define_interpreted_frame(id, names.file, names.function, line);
    }
    return id;
}

int64_t frames_define(struct frame_reader *reader, int64_t caller_id)
{
    uint64_t key = map_mix(0, (uint64_t)caller_id);
    for (size_t i = 0; i < reader->count; i++) {
        const struct python_frame *frame = &reader->frames[i];
        uint64_t place = map_mix(0, frame->code + ((uint64_t)frame->offset << 44));
        key = map_mix(key, place + code_stamp(frame->code));
    }
    const int64_t *known = map_find(&reader->ids, key);
    if (known)
        return *known;
    int64_t id = define_each(reader, caller_id);
    map_remember(&reader->ids, key, id);
    return id;
}
