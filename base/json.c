#include "base/json.h"

void text_add_json_printable(struct text *text, const char *printable, size_t size)
{
    char *start = text_reserve(text, 2 * size + 2), *end = start;
    *end++ = '"';
    for (size_t i = 0; i < size; i++) {
        if (printable[i] == '"' || printable[i] == '\\')
            *end++ = '\\';
        *end++ = printable[i];
    }
    *end++ = '"';
    text->length += end - start;
}

void text_add_json(struct text *text, const char *string)
{
    SCOPED_TEXT struct text printable = {0};
    text_add_printable(&printable, string, strlen(string));
    text_add_json_printable(text, printable.bytes, printable.length);
}
