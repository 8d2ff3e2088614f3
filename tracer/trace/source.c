#include "tracer/trace/source.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static enum source_state source_read(struct source *source, void *out, size_t size)
{
    /* A file that is still being recorded is read as it was when it was opened. */
    bool is_short = source->size && source->position + size > source->size;
    if (is_short)
        size = source->size - LESSER(source->position, source->size);

    for (size_t done = 0; done < size;) {
        uint8_t *next = (uint8_t *)out + done;
        ssize_t count = source->size ? pread(source->fd, next, size - done, source->position)
                                     : read(source->fd, next, size - done);
        if (count > 0) {
            done += count;
            source->position += count;
        } else if (count == 0) {
            return SOURCE_CUT;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = source->fd, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            return SOURCE_UNREADABLE;
        }
    }
    return is_short ? SOURCE_CUT : SOURCE_GOOD;
}

bool source_init(struct source *source, int fd, const char *name, struct error *error)
{
    *source = (struct source){.fd = fd};
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
        source->size = status.st_size;
    if (isatty(fd))
        return error_set(error, "%s is a terminal, not a trace; name a file or pipe one in", name);

    struct file_header header = {0};
    enum source_state state = source_read(source, &header, sizeof(header));
    if (state == SOURCE_UNREADABLE)
        return error_from_errno(error, "cannot read %s", name);
    if (!source->position)
        return error_set(error, "%s is empty; make a trace with `calltap record`", name);
    if (memcmp(header.magic, TRACE_MAGIC, LESSER(source->position, sizeof(header.magic))) != 0)
        return error_set(error, "%s is not a calltap trace; make one with `calltap record`", name);
    if (state != SOURCE_GOOD)
        return error_set(error, "%s is cut short inside its header; record it again", name);
    if (header.version != TRACE_VERSION)
        return error_set(error,
                         "%s has trace format version %u, and this calltap reads version %d; "
                         "read it with the calltap that recorded it",
                         name, header.version, TRACE_VERSION);
    return true;
}

void source_deinit(struct source *source)
{
    ARRAY_FREE(&source->stored);
    unpacker_deinit(&source->unpacker);
}

enum source_state source_read_header(struct source *source, struct section_header *header)
{
    if (source->position > INT64_MAX - SECTION_MAX_SIZE)
        return SOURCE_DAMAGED;
    enum source_state state = source_read(source, header, sizeof(*header));
    return state == SOURCE_GOOD && header->stored_size > SECTION_MAX_SIZE ? SOURCE_DAMAGED : state;
}

enum source_state source_read_body(struct source *source, const struct section_header *header,
                                   struct bytes *body)
{
    ARRAY_RESERVE(&source->stored, header->stored_size + CHANGES_SLACK);
    uint8_t *stored = source->stored.items;
    enum source_state state = source_read(source, stored, header->stored_size);
    if (state != SOURCE_GOOD)
        return state;
    bool is_sound = section_is_intact(header, stored) &&
                    (!body || unpacker_open(&source->unpacker, header, stored, body));
    return is_sound ? SOURCE_GOOD : SOURCE_DAMAGED;
}

bool source_find_index(const struct source *source, uint64_t *offset)
{
    struct end_section end;
    if (source->size < sizeof(end) ||
        pread(source->fd, &end, sizeof(end), source->size - sizeof(end)) != sizeof(end))
        return false;
    *offset = end.index_offset;
    return end.header.kind == SECTION_END && end.header.stored_size == sizeof(end.index_offset) &&
           section_is_intact(&end.header, (const uint8_t *)&end.index_offset);
}
