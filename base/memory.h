/*
 * Allocation that cannot fail, and cleanup at the end of a scope.
 *
 * Running out of memory is fatal, so a size that comes from a file or a tracee is checked first.
 */
#pragma once

#include "base/attributes.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Bytes that belong to somebody else. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Zeroed. */
__attribute__((returns_nonnull)) void *memory_allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_copy(const void *memory, size_t size);
__attribute__((returns_nonnull)) char *string_copy(const char *string);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *string_format(const char *format, ...);

#define NEW(type) ((type *)memory_allocate(1, sizeof(type)))

void scoped_free(void *pointer_to_pointer);
void scoped_close(const int *fd);
void scoped_fclose(FILE **file);

#define SCOPED_FREE SCOPED(scoped_free)
#define SCOPED_FD SCOPED(scoped_close)
#define SCOPED_FILE SCOPED(scoped_fclose)
