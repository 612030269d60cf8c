/* The types of memory spaces and of GPU support. Include <shmemx.h> rather than this file. */
#ifndef ISOMER_SPACE_TYPES_H
#define ISOMER_SPACE_TYPES_H

#include <isomer/types.h>

typedef struct isomer_space* shmemx_space_t;
#define SHMEMX_SPACE_INVALID ISOMER_NO_HANDLE(shmemx_space_t)

#define SHMEMX_MEMORY_HOST 0
#define SHMEMX_MEMORY_CUDA 1

/* A cudaStream_t, or a CUstream. */
typedef struct CUstream_st* shmemx_stream_t;

/* For <isomer/gpu.cuh>. */
typedef struct isomer_gpu_view shmemx_gpu_view_t;

#endif
