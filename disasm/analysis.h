/*
 * Analysis: where a module's functions end, what they call, and where their code can be entered.
 *
 * It is lazy. A function is decoded when it is first asked about, and the rest of the module is
 * only scanned for branches that lead near a probe, so a hook in libc costs no sweep of libc.
 */
#pragma once

#include "disasm/code.h"
#include "disasm/instruction.h"

enum site_kind {
    SITE_RETURN,
    SITE_CALL,
    SITE_INDIRECT_CALL,
    /* A jump out of the function, with the return address on top of the stack or with no CFI. */
    SITE_TAIL_JUMP,
    SITE_CONDITIONAL_TAIL_JUMP,
    /* The same, but it may yet stay inside. An evident switch is no site. */
    SITE_INDIRECT_TAIL_JUMP,
    /* A jump out with the frame still in place, as into a `.cold` piece that has lost its name. */
    SITE_DETOUR,
    /* A jump to the function's own first instruction; but after an epilogue that is a tail jump. */
    SITE_LOOP,
    /* The last instruction of hand-written code that runs on into what follows it. */
    SITE_FALL_THROUGH,
};

struct site {
    uint64_t file_address;
    /* Where it leads. An indirect one has its pointer's address if that is rip-relative, else 0. */
    uint64_t target;
    enum site_kind kind;
    uint8_t length; /* a call's return site is at `file_address + length` */
    /* For a call: false if the function ends with it, or a trap such as `ud2` follows it. */
    bool may_return;
};

struct function_sites {
    const struct site *items; /* span by span, in order */
    size_t count;
    /* If the function must not be probed, why: "it holds data at 0x4011a0". It has no sites. */
    const char *problem;
};

struct analysis;

/* Copies `code`, but what that points to must outlive the analysis. */
struct analysis *analysis_create(const struct code *code);
void analysis_destroy(struct analysis *analysis);

/* `function` is one of the code's. The result lives as long as the analysis. */
struct function_sites analysis_sites(struct analysis *analysis, const struct function *function);

/* Whether an instruction starts here, in a function that has no problem. */
bool analysis_is_instruction(struct analysis *analysis, uint64_t file_address);

/* Decodes whatever is at this address. */
MUST_CHECK bool analysis_decode(const struct analysis *analysis, uint64_t file_address,
                                struct instruction *instruction);
