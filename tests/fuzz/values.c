/*
 * Descriptions and payloads, which are too small a part of a trace for its fuzzer to do them well.
 *
 * An input is the size of a description in two bytes, the description, and a payload.
 */
#include "tests/fuzz/fuzz.h"
#include "tracer/values/payloads.h"

static const char *name_code(void *context, uint64_t address)
{
    (void)context;
    return address % 2 ? "name\n" : NULL;
}

static void print(struct bytes description, struct bytes payload, const struct value_style *style)
{
    SCOPED_TEXT struct text text = {0};
    SCOPED_ARRAY struct argument_spans spans = {0};
    arguments_print(&text, description, payload, style, &spans);
    ARRAY_EACH(span, &spans) {
        assert(span->name + span->name_length <= text.length);
        assert(span->value + span->value_length <= text.length);
    }
    result_print(&text, description, payload, style);
    fuzz_check_printable(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint16_t claimed;
    if (size < sizeof(claimed))
        return 0;
    memcpy(&claimed, data, sizeof(claimed));
    size_t split = LESSER(sizeof(claimed) + claimed, size);
    /* A copy, so that reading past its end is seen. */
    SCOPED_FREE uint8_t *copy = memory_copy(data + sizeof(claimed), split - sizeof(claimed));
    struct bytes description = {copy, split - sizeof(claimed)};
    struct bytes payload = {data + split, size - split};

    print(description, payload,
          &(struct value_style){.name_code = name_code, .shows_output = true});
    print(description, payload, &(struct value_style){.hides_addresses = true});

    SCOPED_ARRAY struct addresses addresses = {0};
    payload_find_code_pointers(description, PAYLOAD_ARGUMENTS, payload, &addresses);
    payload_find_code_pointers(description, PAYLOAD_RESULT, payload, &addresses);
    SCOPED_ARRAY struct buffer adapted = {0};
    result_adapt(description, payload, description, &adapted);
    description_result_form(description);
    return 0;
}
