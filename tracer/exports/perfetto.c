#include "tracer/exports/perfetto.h"

#include "base/protobuf.h"
#include "tracer/exports/slices.h"

/* Field numbers, from Perfetto's protos/perfetto/trace/. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,

    DESCRIPTOR_UUID = 1,
    DESCRIPTOR_NAME = 2,
    DESCRIPTOR_PROCESS = 3,
    DESCRIPTOR_THREAD = 4,
    DESCRIPTOR_PARENT_UUID = 5,

    PROCESS_PID = 1,
    PROCESS_NAME = 6,

    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,

    SLICE_CATEGORY_IID = 3,
    SLICE_ANNOTATION = 4,
    SLICE_TYPE = 9,
    SLICE_NAME_IID = 10,
    SLICE_TRACK_UUID = 11,
    SLICE_NAME = 23,
    SLICE_SOURCE_IID = 34,

    ANNOTATION_STRING = 6,
    ANNOTATION_NAME = 10,

    INTERNED_CATEGORY = 1,
    INTERNED_NAME = 2,
    INTERNED_SOURCE = 4,

    ENTRY_IID = 1,
    ENTRY_TEXT = 2,
    ENTRY_FUNCTION = 3,
    ENTRY_LINE = 4,
};

enum slice_type {
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
};

enum {
    /* One sequence, and so one set of interned names, serves every thread. */
    SEQUENCE = 1,
    SEQUENCE_CLEARS_NAMES = 1,
    SEQUENCE_NEEDS_NAMES = 2,
};

struct perfetto {
    struct text *out;
    bool shows_source, has_begun;
    /* By label. Its name, module and source place all have its index + 1 as their iid. */
    ARRAY(bool) is_interned;
};

/*
 * Messages are nested in place in the output, where `protobuf_add_bytes` would copy each level:
 * these run some twenty times for each call.
 */
static inline void add_key_and_varint(struct text *out, uint32_t key, uint64_t number)
{
    uint8_t *start = (uint8_t *)text_reserve(out, 2 * VARINT_MAX_SIZE);
    out->length += varint_put(varint_put(start, key), number) - start;
}

static inline void add_number(struct text *out, uint32_t field, uint64_t number)
{
    add_key_and_varint(out, field << 3, number);
}

static inline void add_bytes(struct text *out, uint32_t field, const char *bytes, size_t size)
{
    add_key_and_varint(out, field << 3 | 2, size);
    text_add_bytes(out, bytes, size);
}

static void add_string(struct text *out, uint32_t field, const char *string)
{
    add_bytes(out, field, string, strlen(string));
}

/* Leaves one byte for the length, and returns where the content starts. */
static inline size_t message_begin(struct text *out, uint32_t field)
{
    add_key_and_varint(out, field << 3 | 2, 0);
    return out->length;
}

static void message_widen(struct text *out, size_t start)
{
    uint8_t length[VARINT_MAX_SIZE + 1];
    size_t size = out->length - start, width = varint_put(length, size) - length;
    text_reserve(out, width);
    memmove(out->bytes + start - 1 + width, out->bytes + start, size);
    memcpy(out->bytes + start - 1, length, width);
    out->length += width - 1;
}

static inline void message_end(struct text *out, size_t start)
{
    if (LIKELY(out->length - start < 0x80))
        out->bytes[start - 1] = (char)(out->length - start);
    else
        message_widen(out, start);
}

/* Processes have the odd uuids, and tracks the even ones. */
static uint64_t process_uuid(const struct track *track)
{
    return 2 * (uint64_t)(uint32_t)track->pid + 1;
}

static uint64_t track_uuid(const struct track *track)
{
    return 2 * track->id;
}

/* A process has its first thread's name. Describing it again without one changes nothing. */
static void perfetto_describe_process(struct text *out, const struct track *track)
{
    size_t packet = message_begin(out, TRACE_PACKET);
    size_t descriptor = message_begin(out, PACKET_TRACK_DESCRIPTOR);
    add_number(out, DESCRIPTOR_UUID, process_uuid(track));
    size_t process = message_begin(out, DESCRIPTOR_PROCESS);
    add_number(out, PROCESS_PID, track->pid);
    if (track->tid == track->pid)
        add_bytes(out, PROCESS_NAME, track->name.bytes, track->name.length);
    message_end(out, process);
    message_end(out, descriptor);
    message_end(out, packet);
}

static void perfetto_describe(void *context, const struct track *track)
{
    struct text *out = ((struct perfetto *)context)->out;
    if (track->tid)
        perfetto_describe_process(out, track);
    size_t packet = message_begin(out, TRACE_PACKET);
    size_t descriptor = message_begin(out, PACKET_TRACK_DESCRIPTOR);
    add_number(out, DESCRIPTOR_UUID, track_uuid(track));
    if (track->tid) {
        size_t thread = message_begin(out, DESCRIPTOR_THREAD);
        add_number(out, THREAD_PID, track->pid);
        add_number(out, THREAD_TID, track->tid);
        add_bytes(out, THREAD_NAME, track->name.bytes, track->name.length);
        message_end(out, thread);
    } else {
        add_bytes(out, DESCRIPTOR_NAME, track->name.bytes, track->name.length);
        add_number(out, DESCRIPTOR_PARENT_UUID, process_uuid(track));
    }
    message_end(out, descriptor);
    message_end(out, packet);
}

static size_t entry_begin(struct text *out, uint32_t table, const struct label *label,
                          const char *text)
{
    size_t entry = message_begin(out, table);
    add_number(out, ENTRY_IID, label->index + 1);
    add_string(out, ENTRY_TEXT, text);
    return entry;
}

static bool perfetto_has_source(const struct perfetto *perfetto, const struct label *label)
{
    return perfetto->shows_source && *label->file;
}

static void perfetto_intern(struct perfetto *perfetto, const struct label *label)
{
    struct text *out = perfetto->out;
    size_t data = message_begin(out, PACKET_INTERNED_DATA);
    message_end(out, entry_begin(out, INTERNED_CATEGORY, label, label->module));
    message_end(out, entry_begin(out, INTERNED_NAME, label, label->shown));
    if (perfetto_has_source(perfetto, label)) {
        size_t source = entry_begin(out, INTERNED_SOURCE, label, label->shown_file);
        add_string(out, ENTRY_FUNCTION, label->shown);
        add_number(out, ENTRY_LINE, label->line);
        message_end(out, source);
    }
    message_end(out, data);
    perfetto->is_interned.items[label->index] = true;
}

static inline void perfetto_add_name(struct perfetto *perfetto, const struct slice_edge *edge)
{
    struct text *out = perfetto->out;
    if (!edge->label) {
        add_bytes(out, SLICE_NAME, edge->text.bytes, edge->text.length);
        return;
    }
    add_number(out, SLICE_CATEGORY_IID, edge->label->index + 1);
    add_number(out, SLICE_NAME_IID, edge->label->index + 1);
    if (perfetto_has_source(perfetto, edge->label))
        add_number(out, SLICE_SOURCE_IID, edge->label->index + 1);
}

static void perfetto_add_event(struct perfetto *perfetto, const struct slice_edge *edge,
                               enum slice_type type)
{
    struct text *out = perfetto->out;
    size_t packet = message_begin(out, TRACE_PACKET);
    add_number(out, PACKET_TIMESTAMP, edge->time_ns);
    add_number(out, PACKET_SEQUENCE_ID, SEQUENCE);
    add_number(out, PACKET_SEQUENCE_FLAGS,
               SEQUENCE_NEEDS_NAMES | (perfetto->has_begun ? 0 : SEQUENCE_CLEARS_NAMES));
    perfetto->has_begun = true;
    if (edge->label && !*TABLE_AT(&perfetto->is_interned, edge->label->index))
        perfetto_intern(perfetto, edge->label);

    size_t slice = message_begin(out, PACKET_TRACK_EVENT);
    add_number(out, SLICE_TYPE, type);
    add_number(out, SLICE_TRACK_UUID, track_uuid(edge->track));
    if (type != TYPE_END)
        perfetto_add_name(perfetto, edge);
    ARRAY_EACH(field, &edge->fields) {
        size_t annotation = message_begin(out, SLICE_ANNOTATION);
        add_bytes(out, ANNOTATION_NAME, edge->text.bytes + field->name, field->name_length);
        add_bytes(out, ANNOTATION_STRING, edge->text.bytes + field->value, field->value_length);
        message_end(out, annotation);
    }
    message_end(out, slice);
    message_end(out, packet);
}

static void perfetto_begin(void *context, const struct slice_edge *edge)
{
    perfetto_add_event(context, edge, TYPE_BEGIN);
}

static void perfetto_end(void *context, const struct slice_edge *edge)
{
    perfetto_add_event(context, edge, TYPE_END);
}

static void perfetto_moment(void *context, const struct slice_edge *edge)
{
    perfetto_add_event(context, edge, TYPE_INSTANT);
}

bool perfetto_export(struct reading *reading, struct error *error)
{
    static const struct slice_format format = {perfetto_describe, perfetto_begin, perfetto_end,
                                               perfetto_moment};
    struct perfetto perfetto = {
        .out = &reading->output.text,
        .shows_source = reading->options->shows_source,
    };
    uint64_t too_deep = slices_read(reading, &format, &perfetto);
    ARRAY_FREE(&perfetto.is_interned);
    return export_finish(reading, too_deep, TRACK_MOST_DEPTH, error);
}
