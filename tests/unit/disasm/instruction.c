#include "disasm/instruction.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <link.h>

#define BYTES(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

static struct instruction decoded(struct bytes bytes)
{
    struct instruction instruction;
    assert_true(instruction_decode(bytes, 0x1000, &instruction));
    assert_int_equal(instruction.length, bytes.size);
    return instruction;
}

static bool is_instruction(struct bytes bytes)
{
    struct instruction instruction;
    return instruction_decode(bytes, 0x1000, &instruction);
}

/* A line is "address:<tab>bytes<tab>text". Returns whether it held an instruction. */
static bool check_objdump_line(char *line)
{
    char *at;
    uint64_t address = strtoull(line, &at, 16);
    char *text = at[0] == ':' && at[1] == '\t' ? strchr(at + 2, '\t') : NULL;
    if (!text || strstr(text, "(bad)") || strstr(text, ".byte"))
        return false;
    uint8_t bytes[INSTRUCTION_MAX_LENGTH + 1];
    size_t size = 0;
    for (at += 2; *at != ' ' && *at != '\t'; at++)
        bytes[size++] = strtoul(at, &at, 16);

    /* objdump joins `fwait` to the instruction after it. */
    size_t skipped = size > 1 && bytes[0] == 0x9b;
    struct instruction instruction;
    if (!instruction_decode((struct bytes){bytes + skipped, size - skipped}, address + skipped,
                            &instruction) ||
        instruction.length != size - skipped)
        fail_msg("wrong length: %s", line);

    char target[32];
    snprintf(target, sizeof(target), "%" PRIx64, instruction.target);
    if (instruction.is_rip_relative != (strstr(text, "(%rip)") != NULL) ||
        ((instruction.is_rip_relative || instruction_is_direct_branch(&instruction)) &&
         !strstr(text, target)))
        fail_msg("wrong target: %s", line);
    return true;
}

static size_t check_against_objdump(const char *path)
{
    SCOPED_FREE char *command = string_format("objdump -d --insn-width=16 '%s'", path);
    /* NOLINTNEXTLINE(cert-env33-c): the path is the loader's */
    FILE *output = popen(command, "r");
    assert_non_null(output);
    SCOPED_FREE char *line = NULL;
    size_t capacity = 0, checked = 0;
    while (getline(&line, &capacity, output) > 0)
        checked += check_objdump_line(line);
    assert_int_equal(pclose(output), 0);
    return checked;
}

static int check_if_libc(struct dl_phdr_info *library, size_t size, void *checked)
{
    (void)size;
    if (strstr(library->dlpi_name, "/libc.so") || strstr(library->dlpi_name, "/ld-"))
        *(size_t *)checked += check_against_objdump(library->dlpi_name);
    return 0;
}

/* glibc's string functions come in SSE, AVX2, RTM and AVX-512 forms. */
TEST(lengths_and_targets_agree_with_objdump_on_the_c_library)
{
    size_t checked = 0;
    dl_iterate_phdr(check_if_libc, &checked);
    assert_true(checked > 100000);
}

TEST(rare_encodings_have_their_lengths)
{
    decoded(BYTES("\x48\xa1\x01\x02\x03\x04\x05\x06\x07\x08")); /* movabs from memory */
    decoded(BYTES("\x67\xa1\x01\x02\x03\x04"));                 /* with a short address */
    decoded(BYTES("\x66\xb8\x01\x02"));                         /* mov $,%ax */
    decoded(BYTES("\x66\x48\xc7\xc0\x01\x02\x03\x04"));         /* REX.W beats 66 */
    decoded(BYTES("\x48\x66\xb8\x01\x02"));                     /* unless it comes first */
    decoded(BYTES("\xc8\x10\x00\x01"));                         /* enter */
    decoded(BYTES("\x66\x0f\x78\xc0\x01\x02"));                 /* extrq */
    decoded(BYTES("\x0f\x0f\xc1\x9e"));                         /* pfadd */
    decoded(BYTES("\x8f\xe8\x78\xc2\xec\x0e"));                 /* vprotd */
    decoded(BYTES("\x8f\xea\x78\x10\xc0\x01\x02\x03\x04"));     /* bextr with 32 bits */
    decoded(BYTES("\x62\xf5\x7c\x48\x58\xc1"));                 /* vaddph */
    decoded(BYTES("\x62\xf3\x7d\x48\x3f\x44\x24\x01\x00"));     /* vpcmpeqb */
    decoded(BYTES("\xc5\xf8\x77"));                             /* vzeroupper */
    decoded(BYTES("\x66\x66\x48\xe8\x00\x00\x00\x00"));         /* call __tls_get_addr */
}

TEST(a_rip_relative_operand_counts_from_after_the_immediate)
{
    assert_int_equal(decoded(BYTES("\x83\x3d\x10\x00\x00\x00\x32")).target, 0x1017);
    assert_int_equal(decoded(BYTES("\xc7\xf8\xfa\xff\xff\xff")).target, 0x1000);
}

TEST(what_is_cut_short_too_long_or_ambiguous_is_no_instruction)
{
    assert_false(is_instruction(BYTES("")));
    assert_false(is_instruction(BYTES("\xe8\x00\x00\x00")));
    assert_false(
        is_instruction(BYTES("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90")));
    assert_false(is_instruction(BYTES("\x66\xe9\x00\x00\x00\x00")));
    assert_false(is_instruction(BYTES("\xff\xff")));
}

TEST(pause_and_an_exchange_with_r8_are_not_nops)
{
    struct instruction pause = decoded(BYTES("\xf3\x90")), exchange = decoded(BYTES("\x41\x90"));
    struct instruction nop = decoded(BYTES("\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"));
    assert_false(instruction_is_nop(&pause));
    assert_false(instruction_is_nop(&exchange));
    assert_true(instruction_is_nop(&nop));
}

static bool read_register(const struct machine *machine, unsigned number, void *out, size_t size)
{
    (void)machine;
    uint64_t value = 0x10000 * (number + 1);
    memcpy(out, &value, size);
    return true;
}

/* Every word holds its own address, plus one. */
static size_t read_memory(const struct machine *machine, uint64_t address, void *out, size_t size)
{
    (void)machine;
    address++;
    memcpy(out, &address, size);
    return size;
}

static uint64_t target_by_recipe(struct bytes bytes)
{
    struct instruction jump = decoded(bytes);
    SCOPED_ARRAY struct steps steps = {0};
    assert_true(instruction_add_target_steps(&jump, &steps));
    struct machine machine = {read_register, read_memory, .bias = 0x500000};
    uint64_t target;
    assert_true(recipe_run((struct recipe){steps.items, steps.count}, &machine, NULL, &target));
    return target;
}

TEST(a_recipe_finds_where_an_indirect_jump_leads)
{
    assert_int_equal(target_by_recipe(BYTES("\xff\xe1")), 0x30000);          /* *%rcx */
    assert_int_equal(target_by_recipe(BYTES("\x41\xff\x65\xf8")), 0xdfff9);  /* *-8(%r13) */
    assert_int_equal(target_by_recipe(BYTES("\x42\xff\x24\xe0")), 0x690001); /* *(%rax,%r12,8) */
    assert_int_equal(target_by_recipe(BYTES("\xff\x24\xc5\x40\0\0\0")), 0x80041); /* *64(,%rax,8) */
    assert_int_equal(target_by_recipe(BYTES("\xff\x25\x10\0\0\0")), 0x501017);    /* *16(%rip) */
}

RUN_TESTS(cmocka_unit_test(lengths_and_targets_agree_with_objdump_on_the_c_library),
          cmocka_unit_test(rare_encodings_have_their_lengths),
          cmocka_unit_test(a_rip_relative_operand_counts_from_after_the_immediate),
          cmocka_unit_test(what_is_cut_short_too_long_or_ambiguous_is_no_instruction),
          cmocka_unit_test(pause_and_an_exchange_with_r8_are_not_nops),
          cmocka_unit_test(a_recipe_finds_where_an_indirect_jump_leads))
