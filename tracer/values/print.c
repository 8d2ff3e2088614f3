#include "tracer/values/print.h"

#include "tracer/values/payloads.h"
#include "tracer/values/printer.h"

HOT void skip_words(struct cursor *payload, size_t count)
{
    uint64_t word;
    for (size_t i = 0; i < count && cursor_left(payload); i++)
        cursor_tried_number(payload, sizeof word, &word);
}

HOT bool run_arguments(struct printer *printer, const struct description *description,
                       struct bytes payload)
{
    printer->payload = cursor_over(payload);
    skip_words(&printer->payload, description->head->argument_words);
    return printer_run(printer, description->arguments);
}

HOT bool run_result(struct printer *printer, const struct description *description,
                    struct bytes bytes)
{
    struct result_payload payload;
    if (!description->result.size || !result_payload_read(description, bytes, &payload))
        return false;
    printer->payload = payload.tail;
    printer->registers = payload.registers;
    printer->error_number = payload.error_number;
    skip_words(&printer->payload, description->head->result_words);
    return printer_run(printer, description->result);
}

/* Each value reaches up to the comma before the next argument. */
static void spans_finish(struct argument_spans *spans, size_t end)
{
    for (size_t i = 0; i < spans->count; i++) {
        struct argument_span *span = &spans->items[i];
        span->value_length = (i + 1 < spans->count ? span[1].name - 2 : end) - span->value;
    }
}

enum arguments_state arguments_print(struct text *text, struct bytes description_bytes,
                                     struct bytes payload, const struct value_style *style,
                                     struct argument_spans *spans)
{
    struct description description = description_read(description_bytes);
    struct printer printer = {.text = text, .style = style, .spans = spans};
    size_t start = text->length;
    if (spans)
        spans->count = 0;
    if (description.head->flags & DESCRIPTION_HIDES_VALUES)
        return ARGUMENTS_NOT_RECORDED;

    if ((description.head->flags & DESCRIPTION_KNOWS_ARGUMENTS) &&
        run_arguments(&printer, &description, payload)) {
        if (spans)
            spans_finish(spans, text->length);
        return ARGUMENTS_SHOWN;
    }
    if (spans)
        spans->count = 0;
    text->length = start;
    text_add_char(text, '?');
    return ARGUMENTS_UNKNOWN;
}

bool result_print(struct text *text, struct bytes description_bytes, struct bytes payload,
                  const struct value_style *style)
{
    if (!payload.size)
        return false;
    struct description description = description_read(description_bytes);
    struct printer printer = {.text = text, .style = style};
    size_t start = text->length;
    if (!run_result(&printer, &description, payload))
        text->length = start;
    return text->length > start;
}

bool description_has_code_pointers(struct bytes description, enum payload_kind kind)
{
    return description_read(description).head->flags &
           (kind == PAYLOAD_RESULT ? DESCRIPTION_RESULT_POINTS_AT_CODE
                                   : DESCRIPTION_ARGUMENTS_POINT_AT_CODE);
}

void payload_find_code_pointers(struct bytes description_bytes, enum payload_kind kind,
                                struct bytes payload, struct addresses *found)
{
    static const struct value_style style = {0};
    struct description description = description_read(description_bytes);
    struct printer printer = {.style = &style, .code_pointers = found};
    if (kind == PAYLOAD_RESULT)
        run_result(&printer, &description, payload);
    else
        run_arguments(&printer, &description, payload);
}
