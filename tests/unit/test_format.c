/* Columns as the recorder writes and the analyzer reads them, and packet framing. */
#include "tests/unit/unit.h"

#include "analyzer/input/trace_batch.h"
#include "proto/columns.h"
#include "proto/packet.h"

/* Several tiles of either side, and a part of one. */
enum { ROWS = 300 };

static struct run *read_batch(const uint8_t *data, size_t size, bool intact)
{
    struct run *run = run_create("test");
    struct builder *builder = builder_create(run, 0);
    struct allowance allowance = allowance_for(size);
    struct batch_entry entry;
    struct correlations correlation = {0};
    assert_int_equal(batch_read(builder, data, size, &allowance, &entry, &correlation), intact);
    builder_finish(builder);
    return run;
}

TEST(columns_keep_every_value_and_leave_out_the_absent)
{
    static const int64_t offsets[] = {0, INT64_MAX, INT64_MIN, ABSENT, 63, 64, -65, 1 << 20};
    static struct frame_row rows[ROWS];
    static int64_t storage[ROWS * sizeof(struct frame_row) / sizeof(int64_t)];
    static uint8_t packed[2 * sizeof rows];
    for (int64_t i = 0; i < ROWS; i++)
        rows[i] = (struct frame_row){i,      i == ROWS - 1 ? 0 : ABSENT,
                                     ABSENT, offsets[i % COUNT_OF(offsets)],
                                     ABSENT, ABSENT,
                                     ABSENT};
    Gpuprof__Frames frames = GPUPROF__FRAMES__INIT;
    columns_encode(&frames.base, rows, ROWS, storage);
    assert_int_equal(frames.n_caller_id, ROWS);
    assert_int_equal(frames.n_module_id, 0);

    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    batch.frames = &frames;
    struct run *run = read_batch(packed, gpuprof__batch__pack(&batch, packed), true);
    assert_int_equal(run->frames.count, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        assert_int_equal(run->frames.items[i].offset, rows[i].offset);
        assert_int_equal(run->frames.items[i].caller, (uint32_t)rows[i].caller_id);
    }
    run_destroy(run);
}

TEST(a_malformed_table_gives_no_rows)
{
    /* Frames whose columns differ in length, end inside a value, or overrun; or are not packed. */
    static const char *const batches[] = {"\x1a\x07\x0a\x02\x02\x02\x22\x01\x02",
                                          "\x1a\x04\x0a\x02\x02\x82", "\x1a\x04\x0a\x05\x02\x02",
                                          "\x1a\x02\x08\x02"};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        struct run *run = read_batch((const uint8_t *)batches[i], strlen(batches[i]), false);
        assert_int_equal(run->frames.count, 0);
        run_destroy(run);
    }
}

static size_t encode_end(uint8_t *to)
{
    struct packet_encoder encoder = {0};
    Gpuprof__End end = GPUPROF__END__INIT;
    SET_FIELD(&end, end_ns, 123456789);
    Gpuprof__Packet packet = GPUPROF__PACKET__INIT;
    packet.body_case = GPUPROF__PACKET__BODY_END;
    packet.end = &end;
    ProtobufCBinaryData bytes = packet_encode(&encoder, &packet);
    memcpy(to, bytes.data, bytes.len);
    packet_encoder_destroy(&encoder);
    return bytes.len;
}

TEST(any_prefix_of_a_packet_is_cut)
{
    uint8_t data[64];
    size_t size = encode_end(data);
    ProtobufCBinaryData message;
    for (size_t prefix = 0; prefix < size; prefix++)
        assert_int_equal(packet_check(data, prefix, &message), PACKET_CUT);
    assert_int_equal(packet_check(data, size, &message), PACKET_INTACT);
    assert_ptr_equal(message.data + message.len, data + size);
}

TEST(any_flipped_bit_is_noticed_and_the_next_packet_found)
{
    uint8_t data[128];
    size_t size = encode_end(data), total = size + encode_end(data + size);
    ProtobufCBinaryData message;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        data[bit / 8] ^= 1 << bit % 8;
        assert_int_not_equal(packet_check(data, total, &message), PACKET_INTACT);
        assert_int_equal(packet_resynchronise(data, total), size);
        data[bit / 8] ^= 1 << bit % 8;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_keep_every_value_and_leave_out_the_absent),
        cmocka_unit_test(a_malformed_table_gives_no_rows),
        cmocka_unit_test(any_prefix_of_a_packet_is_cut),
        cmocka_unit_test(any_flipped_bit_is_noticed_and_the_next_packet_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
