#include "tracer/tui/source_file.h"

#include "tracer/views/phrases.h"

#include <sys/stat.h>

enum {
    MOST_MEGABYTES = 32,
    MOST_LINE_BYTES = 4096,
    TAB_WIDTH = 8
};

void source_file_deinit(struct source_file *file)
{
    free(file->path);
    free(file->content.bytes);
    ARRAY_FREE(&file->starts);
}

static bool source_file_read(struct source_file *file, const char *path, struct error *error)
{
    /* Merely opening a device or a pipe could block, or do worse. */
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno(error, "cannot read it; run tui in the folder of the sources");
    if (!S_ISREG(status.st_mode) || status.st_size > MOST_MEGABYTES << 20)
        return error_set(error, "it is no plain file of up to %d MB", MOST_MEGABYTES);
    SCOPED_FILE FILE *stream = fopen(path, "re");
    if (!stream)
        return error_from_errno(error, "cannot read it");
    struct text *content = &file->content;
    content->length = 0;
    content->length = fread(text_reserve(content, status.st_size), 1, status.st_size, stream);
    for (size_t at = 0; at < content->length; at++) {
        if (!at || content->bytes[at - 1] == '\n')
            ARRAY_PUSH(&file->starts, at);
    }
    return file->starts.count || error_set(error, "it is empty");
}

void source_file_load(struct source_file *file, const char *path)
{
    if (file->path && strcmp(file->path, path) == 0)
        return;
    free(file->path);
    file->path = string_copy(path);
    file->starts.count = 0;
    struct error later_problem;
    bool is_read = source_file_read(file, path, &file->problem);
    while (!is_read && (path = strchr(path, '/')))
        is_read = source_file_read(file, ++path, &later_problem);
}

void source_file_add_line(const struct source_file *file, size_t number, struct text *text)
{
    size_t at = file->starts.items[number - 1], margin = text->length;
    size_t end = number < file->starts.count ? file->starts.items[number] : file->content.length;
    const char *bytes = file->content.bytes;
    end = LESSER(end, at + MOST_LINE_BYTES);
    while (end > at && (bytes[end - 1] == '\n' || bytes[end - 1] == '\r'))
        end--;
    for (const char *tab; (tab = memchr(bytes + at, '\t', end - at)); at = tab + 1 - bytes) {
        text_add_printable(text, bytes + at, tab - bytes - at);
        text_add_spaces(text, TAB_WIDTH - (text->length - margin) % TAB_WIDTH);
    }
    text_add_printable(text, bytes + at, end - at);
}
