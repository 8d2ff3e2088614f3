#include "tracer/views/records.h"

#include "base/json.h"

struct records records_begin(struct output *output, enum table_format format, const char *columns)
{
    if (format == FORMAT_JSON)
        text_add_char(&output->text, '[');
    else
        text_add_format(&output->text, "%s\n", columns);
    return (struct records){output, format == FORMAT_JSON, false, columns, columns};
}

static void records_begin_cell(struct records *records)
{
    struct text *text = &records->output->text;
    size_t length = strcspn(records->next, ",");
    if (records->next != records->columns)
        text_add_char(text, ',');
    else if (records->is_json)
        text_add(text, records->has_rows ? ",\n{" : "\n{");
    if (records->is_json)
        text_add_format(text, "\"%.*s\":", (int)length, records->next);
    records->next += length;
}

static void records_end_cell(struct records *records)
{
    if (*records->next++ == ',')
        return;
    text_add_char(&records->output->text, records->is_json ? '}' : '\n');
    records->next = records->columns;
    records->has_rows = true;
    output_spill(records->output);
}

/*
 * Quotes do not stop a formula; an apostrophe in front does. Where the list separator is a
 * semicolon, a spreadsheet may begin a new cell after one, quoted or not.
 */
static void text_add_csv(struct text *text, const char *printable)
{
    text_add_char(text, '"');
    bool may_begin_cell = true;
    for (const char *at = printable; *at; at++) {
        if (may_begin_cell && strchr("=+-@", *at))
            text_add_char(text, '\'');
        if (*at == '"')
            text_add_char(text, '"');
        text_add_char(text, *at);
        may_begin_cell = *at == ';' || (may_begin_cell && (*at == ' ' || *at == '"'));
    }
    text_add_char(text, '"');
}

void records_add_text(struct records *records, const char *printable)
{
    records_begin_cell(records);
    if (records->is_json)
        text_add_json_printable(&records->output->text, printable, strlen(printable));
    else
        text_add_csv(&records->output->text, printable);
    records_end_cell(records);
}

void records_add_number(struct records *records, uint64_t number)
{
    records_begin_cell(records);
    text_add_unsigned(&records->output->text, number);
    records_end_cell(records);
}

void records_end(struct records *records)
{
    if (records->is_json)
        text_add(&records->output->text, records->has_rows ? "\n]\n" : "]\n");
}
