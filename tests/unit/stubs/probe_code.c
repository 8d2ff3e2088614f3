/* What can be said of the code without running it. tests/unit/events/ runs it. */
#include "disasm/stubs/probe_code.h"

#include "tests/unit/unit.h"

enum {
    PROBE_COUNT = 10000,
    RECIPE_COUNT = 16 * 8,
    SITE_SIZE = 10
};

/* The bytes of the routines of `count` probes, which go round RECIPE_COUNT different recipes. */
static size_t size_of_routines(size_t count)
{
    SCOPED_FREE struct probe *probes = memory_allocate(count, sizeof(*probes));
    SCOPED_FREE struct step *steps = memory_allocate(count, sizeof(*steps));
    struct assembler assembler = {0};
    struct probe_code *code = probe_code_create();
    for (uint32_t index = 0; index < count; index++) {
        steps[index] = (struct step){STEP_EMIT_REGISTER, 1 + index % 8, {index / 8 % 16}};
        probes[index] = (struct probe){.event = index, .values = {&steps[index], 1}};
        probe_code_add(code, &assembler, &probes[index], RED_ZONE_DEAD);
    }
    assert_int_equal(assembler_offset(&assembler), count * SITE_SIZE);
    assemble_alignment(&assembler, 64);
    size_t start = assembler_offset(&assembler);
    probe_code_finish(code, &assembler);
    size_t size = assembler_offset(&assembler) - start;
    probe_code_destroy(code);
    assembler_deinit(&assembler);
    return size;
}

TEST(probes_with_equal_recipes_share_one_routine)
{
    assert_int_equal(size_of_routines(PROBE_COUNT), size_of_routines(RECIPE_COUNT));
    assert_true(size_of_routines(RECIPE_COUNT - 1) < size_of_routines(RECIPE_COUNT));
    assert_int_equal(size_of_routines(0), 0);
}

TEST(code_between_sites_is_not_probe_code)
{
    const struct probe probe = {.kind = PROBE_ENTRY};
    struct assembler assembler = {0};
    struct probe_code *code = probe_code_create();
    ASSEMBLE(&assembler, 0x90);
    probe_code_add(code, &assembler, &probe, RED_ZONE_DEAD);
    ASSEMBLE(&assembler, 0xc3);
    probe_code_finish(code, &assembler);

    for (uint64_t offset = 0; offset <= 1 + SITE_SIZE; offset++)
        assert_int_equal(probe_code_contains(code, offset), offset >= 1 && offset <= SITE_SIZE);
    assert_true(probe_code_contains(code, assembler_offset(&assembler) - 1));
    assert_false(probe_code_contains(code, assembler_offset(&assembler)));
    probe_code_destroy(code);
    assembler_deinit(&assembler);
}

TEST(code_is_placed_on_either_side_of_its_module_as_far_as_it_reaches)
{
    struct assembler assembler = {0};
    uint8_t placed[5];
    assemble_branch_to_module(&assembler, BRANCH_ALWAYS, 0x1005);
    assert_true(assembler_place(&assembler, 0x2000, placed));
    assert_memory_equal(placed, "\xe9\x00\xf0\xff\xff", sizeof(placed));
    assert_true(assembler_place(&assembler, (uint64_t)-0x2000, placed));
    assert_memory_equal(placed, "\xe9\x00\x30\x00\x00", sizeof(placed));
    assert_true(assembler_place(&assembler, 0x80001000, placed));
    assert_false(assembler_place(&assembler, 0x80001001, placed));
    assembler_deinit(&assembler);
}

RUN_TESTS(cmocka_unit_test(probes_with_equal_recipes_share_one_routine),
          cmocka_unit_test(code_between_sites_is_not_probe_code),
          cmocka_unit_test(code_is_placed_on_either_side_of_its_module_as_far_as_it_reaches))
