#include "base/memory.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("calltap: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_allocate(size_t count, size_t size)
{
    return or_abort(calloc(GREATER(count, 1), GREATER(size, 1)));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return or_abort(reallocarray(memory, GREATER(count, 1), GREATER(size, 1)));
}

void *memory_copy(const void *memory, size_t size)
{
    void *copy = memory_resize(NULL, size, 1);
    return size ? memcpy(copy, memory, size) : copy;
}

char *string_copy(const char *string)
{
    return or_abort(strdup(string));
}

char *string_format(const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_format_list(&text, format, arguments);
    va_end(arguments);
    return text_string(&text);
}

void scoped_free(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void scoped_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

void scoped_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}
