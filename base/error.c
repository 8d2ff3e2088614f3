#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_fill(struct error *error, enum error_kind kind, int code, const char *format, ...)
{
    SCOPED_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_format_list(&message, format, arguments);
    va_end(arguments);
    if (code)
        text_add_format(&message, ": %s", strerror(code));
    error->kind = kind;
    snprintf(error->message, sizeof error->message, "%s", text_string(&message));
}

void notice(const char *format, ...)
{
    SCOPED_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_format_list(&message, format, arguments);
    va_end(arguments);

    SCOPED_TEXT struct text line = {0};
    text_add_printable(&line, message.bytes, message.length);
    fprintf(stderr, "calltap: %s\n", text_string(&line));
}
