#include "disasm/listing.h"
#include "tests/unit/disasm/sample.h"

#define FIVE_BYTES "\xb8\x01\x00\x00\x00"

static enum tactic tactic_for(struct sample *sample, uint64_t file_address, enum probe_kind kind)
{
    sample_probe(sample, file_address, kind, PROBE_BEFORE_INSTRUCTION);
    sample_plan(sample, (struct plan_request){0});
    return sample->plan->placements[sample->probes.count - 1].tactic;
}

static struct instruction patched_at(const struct sample *sample, uint64_t file_address)
{
    size_t offset = file_address - SAMPLE_TEXT;
    struct instruction instruction;
    assert_true(
        instruction_decode((struct bytes){sample->patched + offset, sample->text.count - offset},
                           SAMPLE_BIAS + file_address, &instruction));
    return instruction;
}

static struct place place_of(const struct sample *sample, uint64_t file_address)
{
    return layout_locate(&sample->layout, SAMPLE_BIAS + file_address);
}

TEST(five_bytes_jump_to_the_stub_and_the_rest_become_traps)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x31\xc9" FIVE_BYTES "\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_JUMP);
    assert_int_equal(patched_at(&sample, SAMPLE_TEXT).target, SAMPLE_STUBS);
    assert_memory_equal(sample.patched + 5, "\xcc\xcc\xc3", 3);

    struct place second = place_of(&sample, SAMPLE_TEXT + 2);
    assert_int_equal(second.kind, PLACE_VACATED);
    assert_int_equal(layout_locate(&sample.layout, second.resume).original,
                     SAMPLE_BIAS + SAMPLE_TEXT + 2);
    assert_int_equal(place_of(&sample, SAMPLE_TEXT + 3).resume, 0);
}

TEST(a_lone_ret_takes_the_padding_after_it)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\xc3");
    SAMPLE_ADD(&sample, "\x0f\x1f\x40\x00");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_JUMP);
}

TEST(padding_that_is_jumped_to_is_left_alone)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\xc3");
    SAMPLE_ADD(&sample, "\x0f\x1f\x40\x00");
    SAMPLE_FUNCTION(&sample, "\x74\xfa\xc3");
    tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY);
    assert_memory_equal(sample.patched + 1, sample.text.items + 1, 4);
}

TEST(two_bytes_hop_through_a_hole_that_a_neighbour_makes)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x31\xc0\xc3");
    SAMPLE_FUNCTION(&sample, FIVE_BYTES FIVE_BYTES "\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_HOP);
    struct place hop = layout_locate(&sample.layout, patched_at(&sample, SAMPLE_TEXT).target);
    assert_int_equal(hop.kind, PLACE_HOP);
    assert_int_equal(hop.original, SAMPLE_BIAS + SAMPLE_TEXT);
}

TEST(an_empty_function_shares_a_byte_with_the_next_one)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\xc3");
    while (sample.text.count < 100)
        SAMPLE_FUNCTION(&sample, FIVE_BYTES FIVE_BYTES FIVE_BYTES "\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_HOP);
    struct place hop = layout_locate(&sample.layout, patched_at(&sample, SAMPLE_TEXT).target);
    struct place next = layout_locate(&sample.layout, patched_at(&sample, SAMPLE_TEXT + 1).target);
    assert_int_equal(hop.original, SAMPLE_BIAS + SAMPLE_TEXT);
    assert_int_equal(next.original, SAMPLE_BIAS + SAMPLE_TEXT + 1);
}

TEST(a_ret_that_is_a_target_is_reached_by_redirecting_its_branches)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x0f\x84\x05\0\0\0" FIVE_BYTES "\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT + 11, PROBE_RETURN), TACTIC_REDIRECT);
    struct place landing = layout_locate(&sample.layout, patched_at(&sample, SAMPLE_TEXT).target);
    assert_ptr_equal(landing.probe, &sample.plan->probes[0]);
}

TEST(a_block_that_ends_in_a_call_keeps_its_return_address)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x48\x89\xc7\xff\x50\x10\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_CALL);
    struct instruction door = patched_at(&sample, SAMPLE_TEXT);
    assert_int_equal(door.flow, FLOW_CALL);
    assert_int_equal(door.length, 6);
    assert_int_equal(layout_locate(&sample.layout, door.target).stack_adjustment, 8);
}

TEST(endbr64_stays_where_there_is_room_behind_it)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\xf3\x0f\x1e\xfa" FIVE_BYTES "\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_JUMP);
    assert_memory_equal(sample.patched, "\xf3\x0f\x1e\xfa\xe9", 5);
    assert_int_equal(place_of(&sample, SAMPLE_TEXT + 4).kind, PLACE_HOP);
}

TEST(a_system_call_and_a_lock_that_is_jumped_over_never_move)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x0f\x05" FIVE_BYTES "\x74\x01\xf0\xff\x07" FIVE_BYTES "\xc3");
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY), TACTIC_TRAP);
    assert_int_equal(tactic_for(&sample, SAMPLE_TEXT + 9, PROBE_MARK), TACTIC_TRAP);
    assert_string_equal(sample.plan->placements[1].reason, "its instruction cannot be moved");
    assert_memory_equal(sample.patched + 9, "\xcc\xff\x07", 3);
}

TEST(calls_with_equal_probes_stay_in_place_and_share_a_stub)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\xe8\x06\0\0\0\xe8\x01\0\0\0\xc3");
    SAMPLE_FUNCTION(&sample, "\xc3");
    for (uint64_t at = SAMPLE_TEXT; at <= SAMPLE_TEXT + 5; at += 5)
        ARRAY_PUSH(&sample.probes, (struct probe){at, PROBE_ENTRY, PROBE_ON_BRANCH, .event = 9});
    sample_plan(&sample, (struct plan_request){0});
    assert_int_equal(patched_at(&sample, SAMPLE_TEXT).target, SAMPLE_STUBS);
    assert_int_equal(patched_at(&sample, SAMPLE_TEXT + 5).target, SAMPLE_STUBS);
    assert_int_equal(patched_at(&sample, SAMPLE_TEXT + 5).flow, FLOW_CALL);
}

TEST(written_stubs_name_the_same_data_and_push_the_original_return_address)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x83\x3d\xf9\xff\x06\x00\x32\xff\xd0\xc3"); /* cmpl $50,data; call */
    sample_probe(&sample, SAMPLE_TEXT, PROBE_ENTRY, PROBE_BEFORE_INSTRUCTION);
    sample_probe(&sample, SAMPLE_TEXT + 7, PROBE_MARK, PROBE_BEFORE_INSTRUCTION);
    sample_plan(&sample, (struct plan_request){.traps_only = true});
    size_t size = sample.plan->stubs_size;
    SCOPED_FREE uint8_t *stubs = memory_allocate(size, 1);
    layout_write_stubs(&sample.layout, stubs);

    struct instruction copies[2];
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        uint64_t address = layout_find(
            &sample.layout, SAMPLE_BIAS + sample.probes.items[i].file_address, AFTER_PROBES);
        size_t offset = address - SAMPLE_STUBS;
        assert_true(
            instruction_decode((struct bytes){stubs + offset, size - offset}, address, &copies[i]));
    }
    assert_int_equal(copies[0].target, SAMPLE_BIAS + SAMPLE_DATA);
    uint64_t return_address = SAMPLE_BIAS + SAMPLE_TEXT + 9;
    assert_memory_equal(stubs + (copies[1].target - SAMPLE_STUBS), &return_address,
                        sizeof(return_address));

    struct span reach = plan_reach(sample.plan, 1ULL << 40);
    assert_true(reach.start > (1ULL << 40) + SAMPLE_DATA - (1ULL << 31));
    assert_true(reach.end < (1ULL << 40) + SAMPLE_TEXT + (1ULL << 31));
}

TEST(with_no_room_only_what_cannot_be_emulated_is_refused)
{
    SCOPED_SAMPLE struct sample sample = {0};
    SAMPLE_FUNCTION(&sample, "\x0f\x28\xc1\xc3"); /* movaps */
    sample_probe(&sample, SAMPLE_TEXT, PROBE_ENTRY, PROBE_BEFORE_INSTRUCTION);
    sample_probe(&sample, SAMPLE_TEXT + 3, PROBE_RETURN, PROBE_BEFORE_INSTRUCTION);
    sample_plan(&sample, (struct plan_request){.room = 1});
    assert_int_equal(sample.plan->stubs_size, 0);
    assert_int_equal(sample.plan->placements[0].tactic, TACTIC_NONE);
    assert_memory_equal(sample.patched, "\x0f\x28\xc1\xcc", 4);
}

static void assert_listed(const char *bytes, size_t size, const char *expected)
{
    struct listing *listing = listing_create((struct address_namer){0});
    SCOPED_TEXT struct text text = {0};
    assert_int_equal(listing_add_instruction(listing, (struct bytes){(const uint8_t *)bytes, size},
                                             0x1000, &text),
                     size);
    assert_string_equal(text_string(&text), expected);
    listing_destroy(listing);
}

#define ASSERT_LISTED(bytes, expected) assert_listed(bytes, sizeof(bytes) - 1, expected)

TEST(instructions_read_as_in_gdb)
{
    ASSERT_LISTED("\xc3", "ret");
    ASSERT_LISTED("\x48\x83\xec\x08", "sub    $0x8,%rsp");
    ASSERT_LISTED("\x83\x7d\x00\xff", "cmpl   $0xffffffff,0x0(%rbp)");
    ASSERT_LISTED("\x0f\xb6\x04\x07", "movzbl (%rdi,%rax,1),%eax");
    ASSERT_LISTED("\x66\x48\x0f\x6e\xca", "movq   %rdx,%xmm1");
    ASSERT_LISTED("\xe8\x10\0\0\0", "call   0x1015");
    ASSERT_LISTED("\x8b\x05\x10\0\0\0", "mov    0x10(%rip),%eax        # 0x1016");
    ASSERT_LISTED("\x06", "(bad)");
}

TEST(a_listing_shows_what_the_plan_changes)
{
    SCOPED_SAMPLE struct sample sample = {0};
    struct function *function = SAMPLE_FUNCTION(&sample, FIVE_BYTES "\xc3");
    tactic_for(&sample, SAMPLE_TEXT, PROBE_ENTRY);
    struct listing *listing = listing_create((struct address_namer){0});
    SCOPED_TEXT struct text text = {0};
    listing_add_function(listing, &sample.code, function, sample.plan, &text);
    listing_destroy(listing);
    assert_contains(text_string(&text), "0x0000000000010000 <+0>:     mov    $0x1,%eax");
    assert_contains(text_string(&text), "; entry probe, moved, jmp to the stub\n");
    assert_contains(text_string(&text), "<+5>:     ret\n");
}

RUN_TESTS(cmocka_unit_test(five_bytes_jump_to_the_stub_and_the_rest_become_traps),
          cmocka_unit_test(a_lone_ret_takes_the_padding_after_it),
          cmocka_unit_test(padding_that_is_jumped_to_is_left_alone),
          cmocka_unit_test(two_bytes_hop_through_a_hole_that_a_neighbour_makes),
          cmocka_unit_test(an_empty_function_shares_a_byte_with_the_next_one),
          cmocka_unit_test(a_ret_that_is_a_target_is_reached_by_redirecting_its_branches),
          cmocka_unit_test(a_block_that_ends_in_a_call_keeps_its_return_address),
          cmocka_unit_test(endbr64_stays_where_there_is_room_behind_it),
          cmocka_unit_test(a_system_call_and_a_lock_that_is_jumped_over_never_move),
          cmocka_unit_test(calls_with_equal_probes_stay_in_place_and_share_a_stub),
          cmocka_unit_test(written_stubs_name_the_same_data_and_push_the_original_return_address),
          cmocka_unit_test(with_no_room_only_what_cannot_be_emulated_is_refused),
          cmocka_unit_test(instructions_read_as_in_gdb),
          cmocka_unit_test(a_listing_shows_what_the_plan_changes))
