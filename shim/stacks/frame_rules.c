#include "shim/stacks/frame_rules.h"

#include <stdbool.h>
#include <string.h>

/* The numbers of the x86-64 ABI and of DWARF. */
enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16 };
enum { POINTER_4_BYTES = 0x03, POINTER_FROM_HERE = 0x1b, POINTER_FROM_INDEX = 0x3b };
enum { PUSH_BP_PLUS = 0x76, PUSH_SP_PLUS = 0x77, DEREFERENCE = 0x06 };
enum instruction {
    NOTHING = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    SAVED_EXTENDED = 0x05,
    RESTORED_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    IN_REGISTER = 0x09,
    REMEMBER = 0x0a,
    RECALL = 0x0b,
    END_IS = 0x0c,
    END_REGISTER_IS = 0x0d,
    END_OFFSET_IS = 0x0e,
    END_EXPRESSION = 0x0f,
    SAVED_EXPRESSION = 0x10,
    SAVED_SIGNED = 0x11,
    ARGUMENT_BYTES = 0x2e,
    /* These three have an operand in their low six bits. */
    ADVANCE = 0x40,
    SAVED = 0x80,
    RESTORED = 0xc0,
};

enum { MAX_REMEMBERED = 8, MAX_FRAME_BYTES = 1 << 30 };
/* A stub in the PLT has 16 bytes, and has pushed a word once it is this far. */
enum { STUB_BYTES = 16, STUB_PUSHED_AT = 11, STUB_EXPRESSION_BYTES = 11 };

/* Past its end it gives zeros. */
struct reader {
    const uint8_t *at, *end;
};

static uint64_t take_fixed(struct reader *reader, size_t bytes)
{
    uint64_t value = 0;
    if (!reader->at || (size_t)(reader->end - reader->at) < bytes) {
        reader->at = reader->end;
        return 0;
    }
    memcpy(&value, reader->at, bytes);
    reader->at += bytes;
    return value;
}

static int64_t take_number(struct reader *reader, bool is_signed)
{
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = take_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 35);
    return is_signed && byte & 0x40 ? (int64_t)value - (INT64_C(1) << shift) : (int64_t)value;
}

static struct reader take_part(struct reader *reader, uint64_t bytes)
{
    struct reader part = *reader;
    if (bytes < (uint64_t)(reader->end - reader->at))
        part.end = part.at + bytes;
    reader->at = part.end;
    return part;
}

static struct reader reader_at(const struct frame_tables *tables, uintptr_t address)
{
    bool is_inside = address >= (uintptr_t)tables->start && address < (uintptr_t)tables->end;
    return (struct reader){is_inside ? tables->start + (address - (uintptr_t)tables->start)
                                     : tables->end,
                           tables->end};
}

static struct reader entry_at(const struct frame_tables *tables, uintptr_t address)
{
    struct reader reader = reader_at(tables, address);
    uint64_t bytes = take_fixed(&reader, 4);
    return take_part(&reader, bytes);
}

/* The entry of the last function that starts at or before the address. Every linker writes the
 * index in this one form. */
static struct reader find_entry(const struct frame_tables *tables, uintptr_t address)
{
    uintptr_t index = (uintptr_t)tables->index, found = 0;
    struct reader reader = reader_at(tables, index);
    uint64_t form = take_fixed(&reader, 4);
    take_fixed(&reader, 4);
    uint64_t low = 0, high = take_fixed(&reader, 4);
    int32_t row[2];
    if (form != (1 | POINTER_FROM_HERE << 8 | POINTER_4_BYTES << 16 | POINTER_FROM_INDEX << 24) ||
        high > (size_t)(reader.end - reader.at) / sizeof row)
        high = 0;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        memcpy(row, reader.at + middle * sizeof row, sizeof row);
        if (index + (uintptr_t)row[0] > address) {
            high = middle;
        } else {
            found = index + (uintptr_t)row[1];
            low = middle + 1;
        }
    }
    return entry_at(tables, found);
}

struct machine {
    struct frame_rule rule, remembered[MAX_REMEMBERED];
    int remembered_count;
    uintptr_t address, wanted;
    int64_t word_bytes; /* negative, since stacks grow down */
    bool is_outermost, is_signal;
};

/* Reads what a group of entries has in common, up to its instructions. */
static bool read_common_part(struct reader *common, struct machine *machine)
{
    bool is_common = take_fixed(common, 4) == 0 && take_fixed(common, 1) == 1;
    const uint8_t *letter = common->at;
    while (take_fixed(common, 1))
        continue;
    if (!is_common || take_number(common, false) != 1 || *letter != 'z')
        return false;
    machine->word_bytes = take_number(common, true) % UINT8_MAX;
    take_fixed(common, 1);
    struct reader extras = take_part(common, (uint64_t)take_number(common, false));
    bool has_usual_pointers = false;
    while (*++letter) {
        if (*letter == 'S')
            machine->is_signal = true;
        else if (*letter == 'R')
            has_usual_pointers = take_fixed(&extras, 1) == POINTER_FROM_HERE;
        else if (*letter == 'P')
            take_fixed(&extras, (take_fixed(&extras, 1) & 7) == POINTER_4_BYTES ? 4 : 8);
        else
            take_fixed(&extras, 1);
    }
    return has_usual_pointers;
}

static int32_t within_frame(int64_t offset)
{
    return offset > -MAX_FRAME_BYTES && offset < MAX_FRAME_BYTES ? (int32_t)offset : 0;
}

/* An offset of 0 says that the register is not in the frame. */
static void note_saved(struct machine *machine, int64_t number, int64_t words)
{
    int32_t offset = within_frame(words * machine->word_bytes);
    if (number == REGISTER_BP)
        machine->rule.bp_offset = offset;
    if (-offset > machine->rule.saved_bytes)
        machine->rule.saved_bytes = -offset;
}

static enum frame_kind kind_from_register(int64_t number)
{
    return number == REGISTER_SP   ? FRAME_FROM_SP
           : number == REGISTER_BP ? FRAME_FROM_BP
                                   : FRAME_UNKNOWN;
}

/* Compilers and linkers write two: for a realigned frame, and for the PLT. */
static void read_end_expression(struct machine *machine, struct reader expression)
{
    bool is_stub = expression.end - expression.at == STUB_EXPRESSION_BYTES;
    uint64_t first = take_fixed(&expression, 1);
    struct frame_rule *rule = &machine->rule;
    rule->end_offset = within_frame(take_number(&expression, true));
    rule->kind = FRAME_UNKNOWN;
    if (first == PUSH_BP_PLUS && take_fixed(&expression, 1) == DEREFERENCE &&
        expression.at == expression.end)
        rule->kind = FRAME_REALIGNED;
    if (first == PUSH_SP_PLUS && is_stub) {
        rule->kind = FRAME_FROM_SP;
        rule->end_offset += machine->wanted % STUB_BYTES >= STUB_PUSHED_AT ? 8 : 0;
    }
}

/* False if the instruction is unknown. */
static bool run_end_instruction(struct machine *machine, uint64_t code, struct reader *program)
{
    struct frame_rule *rule = &machine->rule;
    if (code == END_IS || code == END_REGISTER_IS)
        rule->kind = kind_from_register(take_number(program, false));
    if (code == END_IS || code == END_OFFSET_IS)
        rule->end_offset = within_frame(take_number(program, false));
    if (code == END_EXPRESSION)
        read_end_expression(machine, take_part(program, (uint64_t)take_number(program, false)));
    return code >= END_IS && code <= END_EXPRESSION;
}

static bool run_register_instruction(struct machine *machine, uint64_t code, struct reader *program)
{
    int64_t number = code >= SAVED ? (int64_t)(code & 0x3f) : take_number(program, false);
    switch (code >= SAVED ? code & 0xc0 : code) {
    case SAVED:
    case SAVED_EXTENDED:
    case SAVED_SIGNED:
        note_saved(machine, number, take_number(program, code == SAVED_SIGNED));
        return true;
    case UNDEFINED:
        machine->is_outermost |= number == REGISTER_RETURN;
        return true;
    case RESTORED:
    case RESTORED_EXTENDED:
    case SAME_VALUE:
        note_saved(machine, number, 0);
        return true;
    case SAVED_EXPRESSION:
        take_part(program, (uint64_t)take_number(program, false));
        return true;
    case IN_REGISTER:
        take_number(program, false);
        return number != REGISTER_RETURN && number != REGISTER_BP;
    default:
        return code == ARGUMENT_BYTES;
    }
}

static bool run_instruction(struct machine *machine, struct reader *program)
{
    uint64_t code = take_fixed(program, 1);
    if ((code & 0xc0) == ADVANCE)
        machine->address += code & 0x3f;
    else if (code >= ADVANCE_1 && code <= ADVANCE_4)
        machine->address += take_fixed(program, (size_t)1 << (code - ADVANCE_1));
    else if (code == REMEMBER && machine->remembered_count < MAX_REMEMBERED)
        machine->remembered[machine->remembered_count++] = machine->rule;
    else if (code == RECALL && machine->remembered_count)
        machine->rule = machine->remembered[--machine->remembered_count];
    else if (code != NOTHING)
        return run_end_instruction(machine, code, program) ||
               run_register_instruction(machine, code, program);
    return true;
}

static bool run(struct machine *machine, struct reader program)
{
    while (program.at < program.end && machine->address <= machine->wanted) {
        if (!run_instruction(machine, &program))
            return false;
    }
    return true;
}

struct frame_rule frame_rule_at(const struct frame_tables *tables, uintptr_t address)
{
    struct machine machine = {.wanted = address};
    struct reader entry = find_entry(tables, address);
    uintptr_t here = (uintptr_t)entry.at;
    struct reader common = entry_at(tables, here - take_fixed(&entry, 4));
    machine.address = here + 4 + (uintptr_t)(int32_t)take_fixed(&entry, 4);
    machine.rule.function_start = machine.address;
    bool is_covered = address - machine.address < take_fixed(&entry, 4);
    take_part(&entry, (uint64_t)take_number(&entry, false));
    if (!is_covered || !read_common_part(&common, &machine))
        return (struct frame_rule){FRAME_UNKNOWN, 0, 0, 0, 0};
    if (machine.is_signal)
        machine.rule.kind = FRAME_SIGNAL;
    else if (!run(&machine, common) || !run(&machine, entry))
        machine.rule.kind = FRAME_UNKNOWN;
    else if (machine.is_outermost)
        machine.rule.kind = FRAME_OUTERMOST;
    return machine.rule;
}
