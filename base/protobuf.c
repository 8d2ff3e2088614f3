#include "base/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

bool varint_take(struct bytes *bytes, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t index = 0; index < LESSER(bytes->size, VARINT_MAX_SIZE); index++) {
        value |= (uint64_t)(bytes->data[index] & 0x7f) << (7 * index);
        if (bytes->data[index] < 0x80) {
            bytes->data += index + 1;
            bytes->size -= index + 1;
            *number = value;
            return true;
        }
    }
    return false;
}

void protobuf_add_varint(struct buffer *message, uint64_t number)
{
    ARRAY_RESERVE(message, VARINT_MAX_SIZE);
    message->count = varint_put(message->items + message->count, number) - message->items;
}

void protobuf_add_number(struct buffer *message, uint32_t tag, uint64_t number)
{
    protobuf_add_varint(message, (uint64_t)tag << 3 | WIRE_VARINT);
    protobuf_add_varint(message, number);
}

void protobuf_add_heading(struct buffer *message, uint32_t tag, size_t size)
{
    protobuf_add_varint(message, (uint64_t)tag << 3 | WIRE_BYTES);
    protobuf_add_varint(message, size);
}

void protobuf_add_bytes(struct buffer *message, uint32_t tag, const void *data, size_t size)
{
    protobuf_add_heading(message, tag, size);
    ARRAY_APPEND(message, data, size);
}

void protobuf_add_string(struct buffer *message, uint32_t tag, const char *string)
{
    protobuf_add_bytes(message, tag, string, strlen(string));
}

bool protobuf_take(struct bytes *message, struct protobuf_field *field)
{
    struct bytes rest = *message;
    uint64_t key, number;
    if (!varint_take(&rest, &key) || !varint_take(&rest, &number))
        return false;

    *field = (struct protobuf_field){.tag = key >> 3};
    if ((key & 7) == WIRE_VARINT) {
        field->number = number;
    } else if ((key & 7) == WIRE_BYTES && number <= rest.size) {
        field->bytes = (struct bytes){rest.data, number};
        rest.data += number;
        rest.size -= number;
    } else {
        return false;
    }
    *message = rest;
    return true;
}

struct protobuf_field protobuf_find(struct bytes message, uint32_t tag)
{
    struct protobuf_field found = {0};
    for (struct protobuf_field field; protobuf_take(&message, &field);)
        if (field.tag == tag)
            found = field;
    return found;
}
