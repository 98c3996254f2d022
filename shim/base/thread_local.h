/* The fastest kind of thread-local variable. The loader has room for only a few hundred bytes. */
#ifndef GPUPROF_THREAD_LOCAL_H
#define GPUPROF_THREAD_LOCAL_H

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#endif
