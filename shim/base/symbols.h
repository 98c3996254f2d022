/* Fills a struct of function pointers from a library that was opened with dlopen. */
#ifndef GPUPROF_SYMBOLS_H
#define GPUPROF_SYMBOLS_H

#include <dlfcn.h>

#define SYMBOL_TEXT(name) #name
/* The name is expanded first: libraries rename their functions with macros. */
#define SYMBOL_NAME(name) SYMBOL_TEXT(name)

/* A member with the type and name of a function that a header declares. */
#define SYMBOL_MEMBER(name) __typeof__(name) *name // NOLINT(bugprone-macro-parentheses): declares

/* True if the symbol exists. */
#define LOAD_SYMBOL(table, library, name) (((table).name = dlsym(library, SYMBOL_NAME(name))) != 0)

#endif
