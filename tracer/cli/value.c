#include "tracer/cli/value.h"

#include "base/suggestion.h"
#include "base/units.h"

#include <assert.h>

static bool choice_parse(const struct option_value *value, const char *typed, uint64_t *number,
                         struct error *error)
{
    SCOPED_FREE char *choices = string_copy(value->name);
    SCOPED_TEXT struct text listing = {0};
    struct suggestions suggestions = {.typed = typed};
    *number = value->least;
    for (char *rest = choices; rest; (*number)++) {
        const char *choice = strsep(&rest, "|");
        if (strcmp(choice, typed) == 0)
            return true;
        suggestions_consider(&suggestions, choice);
        text_add(&listing, listing.length == 0 ? "" : rest ? ", " : " or ");
        text_add(&listing, choice);
    }
    suggestions_describe(&suggestions, "", &listing);
    return error_of_kind(error, ERROR_USAGE, "'%s' is not %s", typed, text_string(&listing));
}

static bool check_range(const struct option_value *value, const char *typed, uint64_t number,
                        void (*unparse)(uint64_t, struct text *), struct error *error)
{
    if (number >= value->least && number <= value->most)
        return true;
    bool is_low = number < value->least;
    SCOPED_TEXT struct text bound = {0};
    unparse(is_low ? value->least : value->most, &bound);
    return error_of_kind(error, ERROR_USAGE, "'%s' is too %s is %s", typed,
                         is_low ? "small: the least" : "large: the most", text_string(&bound));
}

static void number_unparse(uint64_t number, struct text *text)
{
    text_add_unsigned(text, number);
}

bool option_value_store(const struct option_value *value, const char *typed, void *options,
                        struct error *error)
{
    void *field = (char *)options + value->offset;
    uint64_t number = value->least;
    bool is_valid = true;
    switch (value->kind) {
    case OPTION_KIND_STRING:
        *(const char **)field = typed;
        return true;
    case OPTION_KIND_STRINGS:
        ARRAY_PUSH((struct strings *)field, typed);
        return true;
    case OPTION_KIND_CONSTANT:
        break;
    case OPTION_KIND_CHOICE:
        is_valid = choice_parse(value, typed, &number, error);
        break;
    case OPTION_KIND_NUMBER:
    case OPTION_KIND_NUMBERS:
        is_valid = number_parse(typed, &number, error) &&
                   check_range(value, typed, number, number_unparse, error);
        break;
    case OPTION_KIND_TIME:
        is_valid = time_parse(typed, &number, error) &&
                   check_range(value, typed, number, time_unparse, error);
        break;
    case OPTION_KIND_SIZE:
        is_valid = size_parse(typed, &number, error) &&
                   check_range(value, typed, number, size_unparse, error);
        break;
    }
    if (!is_valid)
        return false;

    if (value->kind == OPTION_KIND_NUMBERS) {
        ARRAY_PUSH((struct option_numbers *)field, number);
        return true;
    }
    /* The low bytes come first, so this fills an integer of any width. */
    assert(value->size <= sizeof number);
    memcpy(field, &number, value->size);
    return true;
}

bool option_value_repeats(const struct option_value *value)
{
    return value->kind == OPTION_KIND_STRINGS || value->kind == OPTION_KIND_NUMBERS;
}

void option_value_deinit(const struct option_value *value, void *options)
{
    if (option_value_repeats(value))
        scoped_free((char *)options + value->offset);
}
