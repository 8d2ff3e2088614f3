/* Captures run on made-up registers, whose pointers all lead to one page of text. */
#include "tracer/values/captures.h"

#include "tests/unit/unit.h"
#include "tracer/expressions/steps.h"
#include "tracer/values/payloads.h"
#include "tracer/values/print.h"
#include "tracer/values/prototypes.h"

#include <unistr.h>

enum {
    PAGE = 0x7f0000000000
};

static const char *const NAMES[] = {"printf", "open", "execv", "qsort", "wcschr", "read",
                                    "strchr", "mmap", "cpow",  "ldiv",  "signal", "nanosleep"};

static bool read_register(const struct machine *machine, unsigned number, void *out, size_t size)
{
    (void)machine;
    uint64_t words[8] = {PAGE + number};
    memcpy(out, words, size);
    return true;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *out, size_t size)
{
    (void)machine;
    static const char page[4096] = "text of %s and %*d";
    if (address - PAGE >= sizeof page)
        return 0;
    size = LESSER(size, PAGE + sizeof page - address);
    memcpy(out, page + (address - PAGE), size);
    return size;
}

static struct buffer payload_of(struct recipe recipe)
{
    static const struct machine machine = {.read_register = read_register,
                                           .read_memory = read_memory};
    struct buffer payload = {0};
    assert_true(recipe_run(recipe, &machine, &payload, NULL));
    return payload;
}

static struct bytes bytes_of(const struct buffer *buffer)
{
    return (struct bytes){buffer->items, buffer->count};
}

static void captures_release(struct captures **captures)
{
    captures_destroy(*captures);
}
#define SCOPED_CAPTURES SCOPED(captures_release)

static struct captures *captures_with(unsigned string_length)
{
    struct error error;
    return captures_create(&(struct value_options){.string_length = string_length}, &error);
}

static const struct capture *capture_of(struct captures *captures, const char *name)
{
    struct error error;
    return captures_for_import(captures, NULL, name, &error);
}

TEST(every_built_in_prototype_parses)
{
    struct error error;
    size_t count;
    struct prototypes *prototypes = prototypes_create(&(struct strings){0}, &error);
    if (!prototypes_check_built_in(prototypes, &count, &error))
        fail_msg("%s", error.message);
    assert_true(count > 900);
    assert_int_equal(prototypes_built_in(prototypes, "sinf")->result.type->size, 4);
    assert_int_equal(prototypes_built_in(prototypes, "sinl")->result.type->size, 16);
    assert_non_null(prototypes_built_in(prototypes, "fopen64"));
    assert_non_null(prototypes_built_in(prototypes, "__isoc99_sscanf"));
    assert_null(prototypes_built_in(prototypes, "readf"));
    assert_null(prototypes_built_in(prototypes, "sin64"));
    prototypes_destroy(prototypes);
}

TEST(equal_captures_are_one_object)
{
    SCOPED_CAPTURES struct captures *captures = captures_with(0);
    assert_ptr_equal(capture_of(captures, "sin"), capture_of(captures, "cos"));
    assert_ptr_not_equal(capture_of(captures, "sin"), capture_of(captures, "sinf"));
}

TEST(no_recipe_can_fail_or_overflow)
{
    SCOPED_CAPTURES struct captures *captures = captures_with(VALUES_MAX_STRING_LENGTH);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const struct capture *capture = capture_of(captures, NAMES[i]);
        struct recipe recipes[] = {capture->arguments, capture->result,
                                   captures_at_return_site(captures, capture, true)->result};
        for (size_t k = 0; k < COUNT_OF(recipes); k++) {
            bool is_exact;
            assert_false(recipe_may_fail(recipes[k]));
            assert_true(recipe_payload_bound(recipes[k], &is_exact) <= RECIPE_MAX_PAYLOAD);
            assert_true(recipe_depth(recipes[k]) <= RECIPE_MAX_DEPTH);
        }
    }
}

/* What `caller` shows as its result after a tail call to `callee`, or "" if that is unknown. */
static void assert_adapts(struct captures *captures, const struct capture *callee,
                          const char *caller, const char *expected)
{
    struct bytes to = capture_of(captures, caller)->description;
    SCOPED_ARRAY struct buffer payload = payload_of(callee->result);
    SCOPED_ARRAY struct buffer adapted = {0};
    SCOPED_TEXT struct text text = {0};
    result_adapt(callee->description, bytes_of(&payload), to, &adapted);
    result_print(&text, to, bytes_of(&adapted), &(struct value_style){0});
    assert_string_equal(text_string(&text), expected);
}

TEST(a_tail_call_shares_only_what_was_recorded)
{
    SCOPED_CAPTURES struct captures *captures = captures_with(4);
    assert_adapts(captures, capture_of(captures, "strchr"), "getenv", "\"text\"...");
    assert_adapts(captures, capture_of(captures, "malloc"), "getenv", "0x7f0000000000");
    assert_adapts(captures, capture_of(captures, "labs"), "abs", "0");
    assert_adapts(captures, capture_of(captures, "abs"), "labs", "");
    assert_adapts(captures, capture_of(captures, "free"), "abs", "");
    assert_adapts(captures, capture_of(captures, "abs"), "free", "");
    assert_adapts(captures, captures_at_return_site(captures, NULL, true), "div",
                  "{quot = 0, rem = 32512}");
}

static const char *name_code(void *context, uint64_t address)
{
    (void)context;
    return address == PAGE + REGISTER_RCX ? "compare" : NULL;
}

TEST(code_gets_its_name_and_addresses_can_be_hidden)
{
    SCOPED_CAPTURES struct captures *captures = captures_with(0);
    const struct capture *capture = capture_of(captures, "qsort");
    SCOPED_ARRAY struct buffer payload = payload_of(capture->arguments);
    SCOPED_ARRAY struct addresses found = {0};
    payload_find_code_pointers(capture->description, PAYLOAD_ARGUMENTS, bytes_of(&payload), &found);
    assert_true(found.count == 1 && found.items[0] == PAGE + REGISTER_RCX);

    SCOPED_TEXT struct text text = {0};
    struct value_style style = {name_code, .hides_addresses = true};
    arguments_print(&text, capture->description, bytes_of(&payload), &style, NULL);
    assert_string_equal(text_string(&text), "ADDR, ADDR, ADDR, &compare");
}

static void damage(struct buffer *bytes, uint64_t *seed)
{
    for (size_t count = random_below(seed, 3); count && bytes->count; count--)
        bytes->items[random_below(seed, bytes->count)] =
            random_next(seed) >> (56 + random_below(seed, 8));
    if (random_below(seed, 8) == 0)
        bytes->count = random_below(seed, bytes->count + 1);
}

static void assert_prints_harmlessly(struct bytes description, struct bytes payload)
{
    SCOPED_TEXT struct text text = {0};
    SCOPED_ARRAY struct argument_spans spans = {0};
    SCOPED_ARRAY struct buffer adapted = {0};
    SCOPED_ARRAY struct addresses found = {0};
    struct value_style style = {.shows_output = true};
    arguments_print(&text, description, payload, &style, &spans);
    ARRAY_EACH(span, &spans)
        assert_true(span->value <= text.length && span->value_length <= text.length - span->value);
    result_print(&text, description, payload, &style);
    result_adapt(description, payload, description, &adapted);
    payload_find_code_pointers(description, PAYLOAD_RESULT, payload, &found);
    assert_null(u8_check((const uint8_t *)text_string(&text), text.length));
    for (size_t i = 0; i < text.length; i++)
        assert_true((uint8_t)text.bytes[i] >= ' ');
}

TEST(damaged_descriptions_and_payloads_print_harmlessly)
{
    SCOPED_CAPTURES struct captures *captures = captures_with(0);
    uint64_t seed = 1;
    for (size_t i = 0; i < 100000; i++) {
        const struct capture *capture = capture_of(captures, NAMES[i / 2 % COUNT_OF(NAMES)]);
        SCOPED_ARRAY struct buffer payload =
            payload_of(i % 2 ? capture->result : capture->arguments);
        SCOPED_ARRAY struct buffer description = {0};
        ARRAY_APPEND(&description, capture->description.data, capture->description.size);
        damage(&description, &seed);
        damage(&payload, &seed);
        assert_prints_harmlessly(bytes_of(&description), bytes_of(&payload));
    }
}

RUN_TESTS(cmocka_unit_test(every_built_in_prototype_parses),
          cmocka_unit_test(equal_captures_are_one_object),
          cmocka_unit_test(no_recipe_can_fail_or_overflow),
          cmocka_unit_test(a_tail_call_shares_only_what_was_recorded),
          cmocka_unit_test(code_gets_its_name_and_addresses_can_be_hidden),
          cmocka_unit_test(damaged_descriptions_and_payloads_print_harmlessly))
