/* Reads a call's arguments from CUPTI's parameter struct, by a layout with a letter for each field.
 * No state.
 *
 *   8 bytes  d destination or block   s source          y, z the same, but a symbol or an array
 *            n bytes, or row width    h rows or layers  p pitch     o offset into the symbol
 *            q stream                 e event           c context   g green context
 *            _ not needed
 *   4 bytes  k cudaMemcpyKind         m host memory flags           b stream flags
 *            x event record flags     . not needed
 *   results  D block   N pitch   P cudaPitchedPtr   Q stream   E event
 *   structs  l CUlaunchConfig
 *            R, r cudaMemcpy3DParms and its peer form     2, 3 CUDA_MEMCPY2D and CUDA_MEMCPY3D
 *            B a batch's four fields: destinations, sources, sizes and count
 */
#ifndef GPUPROF_CUDA_ARGUMENTS_H
#define GPUPROF_CUDA_ARGUMENTS_H

#include <cuda.h>

#include "shim/cuda/api.h"

/* Numbers are ABSENT where the call has none. */
struct arguments {
    int64_t destination, source, bytes, event;
    CUstream stream;
    CUcontext context;   /* NULL for the current one */
    void *green_context; /* the headers of CUDA 12.0 lack its type */
    bool has_stream;
    bool is_scattered;      /* the bytes are not one range at each address */
    bool is_batch;          /* it has further addresses */
    bool is_external_event; /* its record becomes a node of a graph, and joins no stream to it */
    uint32_t traits;        /* the API's, and the direction that the arguments give */
    uint16_t call_flags;
};

/* Pointers are followed only if `has_succeeded`: the driver has then found them valid. */
void arguments_read(const struct api *api, const void *parameters, bool has_succeeded,
                    struct arguments *arguments);

#endif
