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

void error_print(const struct error *error)
{
    SCOPED_FREE char *lines = string_copy(error->message);
    char *rest = lines;
    notice("%s", strsep(&rest, "\n"));
    while (rest) {
        const char *line = strsep(&rest, "\n");
        SCOPED_TEXT struct text printable = {0};
        text_add_printable(&printable, line, strlen(line));
        fprintf(stderr, "  %s\n", text_string(&printable));
    }
}
