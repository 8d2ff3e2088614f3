/*
 * Routines: the generated code of one probe, less its event, which the site pushes.
 *
 * A routine never moves rsp. It saves registers in the red zone below its return address, and its
 * rows say, for each instruction, which of them hold the program's values.
 */
#pragma once

#include "disasm/stubs/probe_code.h"

/* What lies around a routine's rsp, which points at `return_address`. */
struct routine_stack {
    uint64_t r11, r10, rdi, rsi;
    /* As `lahf; seto al` leaves them in ax. */
    uint64_t flags;
    uint64_t rcx, rdx, rax;
    /* Only holds the place of what a call to a helper pushes. */
    uint64_t helper_return_address;
    uint64_t return_address;
    uint64_t event;
};

#define ROUTINE_STACK(field)                                                                       \
    ((int32_t)offsetof(struct routine_stack, field) -                                              \
     (int32_t)offsetof(struct routine_stack, return_address))

enum {
    RED_ZONE_SIZE = 128,
};

/* Which registers are saved. */
enum frame {
    FRAME_NONE,
    /* rax, rcx and rdx: all that it takes to copy registers and the stack. */
    FRAME_LEAN,
    /* The flags, rsi, rdi, r10 and r11 too. */
    FRAME_WIDE,
};

/* Holds from `offset` up to the next row. */
struct routine_row {
    uint64_t offset;
    enum frame frame;
    enum probe_cause cause;
    bool is_committed;
};

struct routine_rows ARRAY_OF(struct routine_row);

/* How far a routine's rsp is below the program's. */
static inline int32_t routine_depth(enum red_zone red_zone)
{
    return 2 * (int32_t)sizeof(uint64_t) + (red_zone == RED_ZONE_LIVE ? RED_ZONE_SIZE : 0);
}

/* Appends the routine and its rows, and returns its entry. `helpers` is the helpers' offset. */
uint32_t routine_assemble(struct assembler *assembler, struct routine_rows *rows, uint32_t helpers,
                          const struct probe *probe, enum red_zone red_zone);
