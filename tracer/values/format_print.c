#include "tracer/values/format.h"

#include "tracer/values/literals.h"
#include "tracer/values/printer.h"

/* What a `va_list` would lead to. */
struct variadics {
    struct cursor vectors, integers, stack;
    size_t integers_left; /* in registers, whether or not they were recorded */
    size_t vectors_left;
    struct {
        uint64_t pointer;
        struct run run;
    } strings[FORMAT_MOST_STRINGS];
    size_t string_count;
};

struct conversion {
    size_t size; /* of an integer; 16 after an `L` */
    bool is_wide;
    int64_t precision; /* negative if there is none */
};

static void variadics_read(struct variadics *variadics, struct cursor *payload)
{
    size_t vector_count = cursor_number(payload, 1);
    variadics->vectors = cursor_over(cursor_take(payload, 8 * LESSER(vector_count, 8)));
    size_t count = cursor_number(payload, 1);
    variadics->integers =
        cursor_over(cursor_take(payload, 8 * LESSER(count, variadics->integers_left)));
    if (cursor_number(payload, 1))
        variadics->stack = cursor_over(cursor_take(payload, FORMAT_STACK_BYTES));
    while (cursor_number(payload, 1) && variadics->string_count < FORMAT_MOST_STRINGS) {
        variadics->strings[variadics->string_count].pointer = cursor_number(payload, 8);
        variadics->strings[variadics->string_count++].run = cursor_run(payload);
    }
}

/* Each of these is empty if the argument was not recorded. */
static struct bytes next_integer(struct variadics *variadics)
{
    if (variadics->integers_left == 0)
        return cursor_take(&variadics->stack, 8);
    variadics->integers_left--;
    return cursor_take(&variadics->integers, 8);
}

static struct bytes next_float(struct variadics *variadics, bool is_long)
{
    if (is_long) {
        cursor_take(&variadics->stack, cursor_left(&variadics->stack) % 16);
        struct bytes slot = cursor_take(&variadics->stack, 16);
        return (struct bytes){slot.data, LESSER(slot.size, 10)};
    }
    if (variadics->vectors_left == 0)
        return cursor_take(&variadics->stack, 8);
    variadics->vectors_left--;
    return cursor_take(&variadics->vectors, 8);
}

static void run_cut(struct run *run, size_t length, bool says_so)
{
    if (run->bytes.size > length || (run->bytes.size == length && !says_so))
        *run = (struct run){{run->bytes.data, length}, says_so, false};
}

static void add_string(struct printer *printer, const struct variadics *variadics, uint64_t pointer,
                       const struct conversion *conversion)
{
    for (size_t i = 0; i < variadics->string_count && !conversion->is_wide; i++) {
        if (variadics->strings[i].pointer != pointer)
            continue;
        struct run run = variadics->strings[i].run;
        if (conversion->precision >= 0)
            run_cut(&run, conversion->precision, false);
        printer_add_string(printer, pointer, &run, 1);
        return;
    }
    printer_add_address(printer, pointer);
}

/* False if the argument is not there, or the letter is not one of printf's. */
static bool print_conversion(struct printer *printer, struct variadics *variadics, char letter,
                             const struct conversion *conversion)
{
    bool is_float = strchr("aAeEfFgG", letter);
    if (!letter || (!is_float && !strchr("diuxXobBcCsSpn", letter)))
        return false;
    struct bytes value =
        is_float ? next_float(variadics, conversion->size == 16) : next_integer(variadics);
    if (!value.size)
        return false;

    printer_begin_unnamed_argument(printer);
    struct bytes integer = {value.data, LESSER(conversion->size, 8)};
    if (is_float)
        literal_float(printer->text, value);
    else if (letter == 's')
        add_string(printer, variadics, bytes_to_word(value), conversion);
    else if (strchr("Spn", letter))
        printer_add_address(printer, bytes_to_word(value));
    else if (strchr("cC", letter))
        literal_character(printer->text,
                          (struct bytes){value.data, conversion->is_wide || letter == 'C' ? 4 : 1});
    else if (strchr("xXo", letter))
        literal_in_format(printer->text, integer, letter == 'o' ? 'o' : 'x');
    else
        literal_integer(printer->text, integer, letter == 'd' || letter == 'i');
    return true;
}

/* `format` is just past a `%`. */
static bool print_specification(struct printer *printer, struct variadics *variadics,
                                struct cursor *format)
{
    struct conversion conversion = {.size = 4, .precision = -1};
    for (bool is_precision = false;;) {
        char letter = (char)cursor_number(format, 1);
        if (letter == '*') {
            struct variadics before = *variadics;
            if (!print_conversion(printer, variadics, 'd', &(struct conversion){.size = 4}))
                return false;
            if (is_precision)
                conversion.precision = (int32_t)bytes_to_word(next_integer(&before));
        } else if (letter == '.') {
            is_precision = true;
            conversion.precision = 0;
        } else if (letter >= '0' && letter <= '9') {
            if (is_precision && conversion.precision >= 0 && conversion.precision < INT32_MAX)
                conversion.precision = 10 * conversion.precision + (letter - '0');
        } else if (letter == 'h') {
            conversion.size = conversion.size == 2 ? 1 : 2;
        } else if (letter && strchr("lqjzZtL", letter)) {
            conversion.size = letter == 'L' ? 16 : 8;
            conversion.is_wide = letter == 'l';
        } else if (!letter || !strchr(" #'+-I", letter)) {
            return letter == '%' || letter == 'm' ||
                   print_conversion(printer, variadics, letter, &conversion);
        }
    }
}

void format_print(struct printer *printer, struct cursor *template)
{
    size_t string_length = cursor_number(template, 2);
    struct variadics variadics = {.integers_left = cursor_number(template, 1), .vectors_left = 8};
    uint64_t pointer = cursor_number(&printer->payload, 8);
    struct run run = cursor_run(&printer->payload), shown = run;
    if (cursor_number(&printer->payload, 1))
        variadics_read(&variadics, &printer->payload);
    if (!printer->text)
        return;

    run_cut(&shown, string_length, true);
    printer_add_string(printer, pointer, &shown, 1);
    bool is_whole = true;
    for (struct cursor format = cursor_over(run.bytes); is_whole && cursor_left(&format);)
        if (cursor_number(&format, 1) == '%')
            is_whole = print_specification(printer, &variadics, &format);
    if (!is_whole || run.is_cut) {
        printer_begin_unnamed_argument(printer);
        text_add(printer->text, "...");
    }
}
