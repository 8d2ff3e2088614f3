/* What recipes mean. tests/unit/events/twin.c holds the compiled code to the same. */
#include "symbols/recipe.h"

#include "tests/unit/unit.h"

#define STEP(name, ...) ((struct step){.kind = STEP_##name, __VA_ARGS__})
#define WORD(value) STEP(CONSTANT, .operand = (value))
#define RECIPE(...)                                                                                \
    ((struct recipe){(const struct step[]){__VA_ARGS__},                                           \
                     sizeof((const struct step[]){__VA_ARGS__}) / sizeof(struct step)})
#define assert_payload(recipe, bytes) assert_payload_is(recipe, bytes, sizeof(bytes) - 1)

/* All the memory that there is; its last string has no end. */
static const char memory[] = {'o', 'n', 'e', 0, -2, -1, -1, -1, 't', 'w', 'o'};
enum {
    ONE = 0x10000,
    MINUS_TWO = ONE + 4,
    TWO = ONE + 8
};

static size_t read_memory(const struct machine *machine, uint64_t address, void *out, size_t size)
{
    (void)machine;
    assert_true(address >= RECIPE_LOWEST_ADDRESS);
    if (address - ONE >= sizeof(memory))
        return 0;
    size = LESSER(size, ONE + sizeof(memory) - address);
    memcpy(out, memory + (address - ONE), size);
    return size;
}

/* A register's bytes count up from its number. */
static bool read_register(const struct machine *machine, unsigned number, void *out, size_t size)
{
    (void)machine;
    for (size_t index = 0; index < size; index++)
        ((uint8_t *)out)[index] = number == REGISTER_FS_BASE ? 0 : number + index;
    return number != REGISTER_R15;
}

static const struct machine machine = {read_register, read_memory, .bias = 0x5000,
                                       .errno_offset = MINUS_TWO};

static uint64_t value_of(struct recipe recipe)
{
    uint64_t top = 0xbad;
    assert_true(recipe_run(recipe, &machine, NULL, &top));
    return top;
}

static bool fails(struct recipe recipe)
{
    return !recipe_run(recipe, &machine, NULL, NULL);
}

static void assert_payload_is(struct recipe recipe, const char *bytes, size_t size)
{
    SCOPED_ARRAY struct buffer payload = {0};
    bool is_exact;
    size_t bound = recipe_payload_bound(recipe, &is_exact);
    assert_true(recipe_run(recipe, &machine, &payload, NULL));
    assert_int_equal(payload.count, size);
    assert_memory_equal(payload.items, bytes, size);
    assert_true(is_exact ? bound == size : bound >= size);
}

TEST(words_come_from_registers_the_module_and_errno)
{
    assert_int_equal(value_of(RECIPE(STEP(REGISTER, .operand = 1))), 0x0807060504030201);
    assert_int_equal(value_of(RECIPE(STEP(REGISTER, .size = 8, .operand = REGISTER_XMM0))),
                     0x201f1e1d1c1b1a19);
    assert_int_equal(value_of(RECIPE(STEP(FILE_ADDRESS, .operand = 5))), 0x5005);
    assert_int_equal(value_of(RECIPE(STEP(ERRNO))), -2);
    assert_true(fails(RECIPE(STEP(REGISTER, .operand = REGISTER_R15))));
}

TEST(division_is_as_in_c_and_never_traps)
{
    struct step divide = STEP(DIVIDE, .operand = NUMBER_SIGNED);
    assert_int_equal(value_of(RECIPE(WORD(-7), WORD(2), divide)), -3);
    assert_int_equal(value_of(RECIPE(WORD(-7), WORD(2), STEP(REMAINDER))), 1);
    assert_int_equal(value_of(RECIPE(WORD(INT64_MIN), WORD(-1), divide)), INT64_MIN);
    assert_true(fails(RECIPE(WORD(1), WORD(0), divide)));
}

TEST(doubles_are_converted_and_computed)
{
    struct recipe recipe =
        RECIPE(WORD(0x3fc00000), STEP(FLOAT_TO_DOUBLE), WORD(-5), STEP(SIGNED_TO_DOUBLE),
               STEP(MULTIPLY, .operand = NUMBER_DOUBLE), STEP(DOUBLE_TO_SIGNED));
    assert_int_equal(value_of(recipe), -7);
}

TEST(a_run_says_whether_it_is_whole_cut_or_unreadable)
{
    assert_payload(RECIPE(WORD(ONE), STEP(EMIT_STRING, .size = 3)), "\3\0one");
    assert_payload(RECIPE(WORD(ONE), STEP(EMIT_STRING, .size = 2)), "\2\x40on");
    assert_payload(RECIPE(WORD(TWO), STEP(EMIT_STRING, .size = 9)), "\3\x80two");
    assert_payload(RECIPE(WORD(0), STEP(EMIT_STRING, .size = 9)), "\0\x80");
    assert_payload(RECIPE(WORD(ONE), WORD(4), STEP(EMIT_COUNTED, .size = 4)), "\4\0one\0");
    assert_payload(RECIPE(WORD(ONE), WORD(-1), STEP(EMIT_COUNTED, .size = 1)), "\1\x40o");
    assert_payload(RECIPE(WORD(TWO), WORD(5), STEP(EMIT_COUNTED, .size = 9)), "\3\x80two");
    assert_payload(RECIPE(WORD(0), WORD(0), STEP(EMIT_COUNTED, .size = 9)), "\0\0");
}

TEST(strings_differ_as_soon_as_a_readable_byte_does)
{
    assert_int_equal(value_of(RECIPE(WORD(ONE), STEP(STRINGS_EQUAL, .text = "one"))), 1);
    assert_int_equal(value_of(RECIPE(WORD(ONE), STEP(STRINGS_EQUAL, .text = "on"))), 0);
    assert_int_equal(value_of(RECIPE(WORD(TWO), STEP(STRINGS_EQUAL, .text = "twelve"))), 0);
    assert_true(fails(RECIPE(WORD(TWO), STEP(STRINGS_EQUAL, .text = "two"))));
}

TEST(a_guard_that_fails_takes_back_its_bytes_and_its_words)
{
    struct step byte = STEP(EMIT, .size = 1);
    assert_payload(RECIPE(STEP(TRY, .operand = 2), WORD(ONE), STEP(EMIT_MEMORY, .size = 2)),
                   "\1on");
    assert_payload(
        RECIPE(WORD('a'), STEP(TRY, .operand = 3), WORD('b'), byte, STEP(LOAD, .size = 1), byte),
        "\0a");
}

TEST(a_loop_that_never_ends_fails)
{
    assert_true(fails(RECIPE(WORD(1), STEP(REPEAT, .operand = 1))));
}

TEST(no_sequence_of_steps_gets_out_of_bounds)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 100000; round++) {
        struct step steps[8] = {WORD(ONE), WORD(3), WORD(0)};
        for (size_t index = 3; index < COUNT_OF(steps); index++) {
            steps[index] = (struct step){random_below(&seed, STEP_TRY + 1),
                                         random_below(&seed, 70),
                                         {(int64_t)random_below(&seed, 6) - 1}};
            if (steps[index].kind == STEP_STRINGS_EQUAL || steps[index].kind == STEP_REPEAT)
                steps[index] = STEP(STRINGS_EQUAL, .text = "one");
        }
        SCOPED_ARRAY struct buffer payload = {0};
        struct recipe recipe = {steps, COUNT_OF(steps)};
        recipe_run(recipe, &machine, &payload, NULL);
        assert_true(payload.count <= recipe_payload_bound(recipe, NULL));
    }
}

RUN_TESTS(cmocka_unit_test(words_come_from_registers_the_module_and_errno),
          cmocka_unit_test(division_is_as_in_c_and_never_traps),
          cmocka_unit_test(doubles_are_converted_and_computed),
          cmocka_unit_test(a_run_says_whether_it_is_whole_cut_or_unreadable),
          cmocka_unit_test(strings_differ_as_soon_as_a_readable_byte_does),
          cmocka_unit_test(a_guard_that_fails_takes_back_its_bytes_and_its_words),
          cmocka_unit_test(a_loop_that_never_ends_fails),
          cmocka_unit_test(no_sequence_of_steps_gets_out_of_bounds))
