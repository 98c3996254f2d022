#include "shim/cuda/arguments.h"

#include <string.h>

#include <driver_types.h>

struct reader {
    const unsigned char *parameters;
    size_t offset;
    uint64_t pitches[2];
    size_t pitch_count;
};

static uint64_t next_field(struct reader *reader, size_t size)
{
    reader->offset = (reader->offset + size - 1) & ~(size - 1);
    uint64_t value = 0;
    memcpy(&value, reader->parameters + reader->offset, size);
    reader->offset += size;
    return value;
}

static uint16_t direction_of_kind(uint64_t kind)
{
    return kind == cudaMemcpyHostToDevice   ? API_UPLOAD
           : kind == cudaMemcpyDeviceToHost ? API_DOWNLOAD
           : kind == cudaMemcpyDefault      ? 0
                                            : API_NO_HOST_SIDE;
}

static int64_t pitched_address(cudaArray_t array, const struct cudaPitchedPtr *memory,
                               const struct cudaPos *at)
{
    if (array)
        return (int64_t)array;
    return (int64_t)((uintptr_t)memory->ptr + (at->z * memory->ysize + at->y) * memory->pitch +
                     at->x);
}

/* With an array on either side the width counts elements, whose size only the Work row knows. */
#define READ_RUNTIME_3D(arguments, copy)                                                           \
    do {                                                                                           \
        (arguments)->source = pitched_address((copy)->srcArray, &(copy)->srcPtr, &(copy)->srcPos); \
        (arguments)->destination =                                                                 \
            pitched_address((copy)->dstArray, &(copy)->dstPtr, &(copy)->dstPos);                   \
        if (!(copy)->srcArray && !(copy)->dstArray)                                                \
            (arguments)->bytes =                                                                   \
                (int64_t)((copy)->extent.width * (copy)->extent.height * (copy)->extent.depth);    \
    } while (0)

static int64_t driver_address(CUmemorytype type, const void *host, CUdeviceptr device,
                              CUarray array, size_t offset)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return (int64_t)array;
    return (int64_t)((type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) + offset);
}

#define DRIVER_ADDRESS(copy, side, rows_before)                                                    \
    driver_address(                                                                                \
        (copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, (copy)->side##Array,   \
        ((rows_before) + (copy)->side##Y) * (copy)->side##Pitch + (copy)->side##XInBytes)

static void read_driver_2d(struct arguments *arguments, const CUDA_MEMCPY2D *copy)
{
    arguments->source = DRIVER_ADDRESS(copy, src, 0);
    arguments->destination = DRIVER_ADDRESS(copy, dst, 0);
    arguments->bytes = (int64_t)(copy->WidthInBytes * copy->Height);
}

/* CUDA_MEMCPY3D_PEER differs only in having contexts where this has reserved fields. */
static void read_driver_3d(struct arguments *arguments, const CUDA_MEMCPY3D *copy)
{
    arguments->source = DRIVER_ADDRESS(copy, src, copy->srcZ * copy->srcHeight);
    arguments->destination = DRIVER_ADDRESS(copy, dst, copy->dstZ * copy->dstHeight);
    arguments->bytes = (int64_t)(copy->WidthInBytes * copy->Height * copy->Depth);
}

/* A batch has the addresses of its first copy, and the bytes of all. */
static void read_batch(struct arguments *arguments, struct reader *reader,
                       const int64_t *destinations)
{
    const int64_t *sources = (const int64_t *)next_field(reader, 8);
    const int64_t *sizes = (const int64_t *)next_field(reader, 8);
    uint64_t count = next_field(reader, 8);
    if (!destinations || !count)
        return;
    arguments->destination = destinations[0];
    arguments->source = sources[0];
    arguments->bytes = 0;
    for (uint64_t i = 0; i < count; i++)
        arguments->bytes += sizes[i];
}

static void read_pointed_to(struct arguments *arguments, char letter, const void *pointer)
{
    switch (letter) {
    case 'D':
        arguments->destination = *(const int64_t *)pointer;
        break;
    case 'N':
        arguments->bytes = *(const int64_t *)pointer;
        break;
    case 'P':
        arguments->destination = (int64_t)((const struct cudaPitchedPtr *)pointer)->ptr;
        arguments->bytes = (int64_t)((const struct cudaPitchedPtr *)pointer)->pitch;
        break;
    case 'E':
        arguments->event = *(const int64_t *)pointer;
        break;
    case 'Q':
    case 'l':
        arguments->has_stream = true;
        arguments->stream =
            letter == 'Q' ? *(const CUstream *)pointer : ((const CUlaunchConfig *)pointer)->hStream;
        break;
    case 'R':
        READ_RUNTIME_3D(arguments, (const struct cudaMemcpy3DParms *)pointer);
        break;
    case 'r':
        READ_RUNTIME_3D(arguments, (const struct cudaMemcpy3DPeerParms *)pointer);
        break;
    case '2':
        read_driver_2d(arguments, pointer);
        break;
    default:
        read_driver_3d(arguments, pointer);
    }
}

static void read_rows(struct arguments *arguments, const struct reader *reader, uint64_t rows)
{
    for (size_t i = 0; i < reader->pitch_count; i++)
        arguments->is_scattered |= rows > 1 && reader->pitches[i] != (uint64_t)arguments->bytes;
    if (arguments->bytes != ABSENT)
        arguments->bytes = (int64_t)((uint64_t)arguments->bytes * rows);
}

/* The runtime's and the driver's flags have the same values. */
static void read_short_field(struct arguments *arguments, char letter, uint64_t value)
{
    if (letter == 'k')
        arguments->traits |= direction_of_kind(value);
    else if (letter == 'm' && value & CU_MEMHOSTALLOC_DEVICEMAP)
        arguments->call_flags |= CALL_MAPPED;
    else if (letter == 'b' && value & CU_STREAM_NON_BLOCKING)
        arguments->call_flags |= CALL_NON_BLOCKING;
    else if (letter == 'x')
        arguments->is_external_event = value & CU_EVENT_RECORD_EXTERNAL;
}

static void read_field(struct arguments *arguments, struct reader *reader, char letter,
                       bool has_succeeded)
{
    if (letter == '.' || letter == 'k' || letter == 'm' || letter == 'b' || letter == 'x') {
        read_short_field(arguments, letter, next_field(reader, 4));
        return;
    }
    uint64_t value = next_field(reader, 8);
    switch (letter) {
    case '_':
        break;
    case 'd':
    case 'y':
        arguments->destination = (int64_t)value;
        arguments->traits |= letter == 'y' ? API_DEVICE_DESTINATION : 0;
        break;
    case 's':
    case 'z':
        arguments->source = (int64_t)value;
        arguments->traits |= letter == 'z' ? API_DEVICE_SOURCE : 0;
        break;
    case 'o':
        *(arguments->traits & API_DEVICE_SOURCE ? &arguments->source : &arguments->destination) +=
            (int64_t)value;
        break;
    case 'n':
        arguments->bytes = (int64_t)value;
        break;
    case 'p':
        reader->pitches[reader->pitch_count++] = value;
        break;
    case 'h':
        read_rows(arguments, reader, value);
        break;
    case 'q':
        arguments->stream = (CUstream)value;
        arguments->has_stream = true;
        break;
    case 'e':
        arguments->event = (int64_t)value;
        break;
    case 'c':
        arguments->context = (CUcontext)value;
        break;
    case 'g':
        arguments->green_context = (void *)value;
        break;
    case 'B':
        arguments->is_scattered = arguments->is_batch = true;
        read_batch(arguments, reader, has_succeeded ? (const int64_t *)value : NULL);
        break;
    default:
        arguments->is_scattered = true;
        if (has_succeeded && value)
            read_pointed_to(arguments, letter, (const void *)value);
    }
}

void arguments_read(const struct api *api, const void *parameters, bool has_succeeded,
                    struct arguments *arguments)
{
    *arguments = (struct arguments){ABSENT, ABSENT, ABSENT, ABSENT, .traits = api->traits};
    if (!parameters || !*api->layout)
        return;
    struct reader reader = {.parameters = parameters};
    for (const char *letter = api->layout; *letter; letter++)
        read_field(arguments, &reader, *letter, has_succeeded);
    if (api->traits & API_ASYNC)
        read_field(arguments, &reader, 'q', has_succeeded);
    if (api->traits & (API_2_BYTE_ELEMENTS | API_4_BYTE_ELEMENTS))
        arguments->bytes *= api->traits & API_2_BYTE_ELEMENTS ? 2 : 4;
}
