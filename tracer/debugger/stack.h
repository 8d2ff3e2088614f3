/* Showing the stack, and choosing a frame of it. */
#pragma once

struct debugger;

enum showing {
    /* The frame, with its address if that is in the middle of a line; and then the line. */
    SHOW_STOP,
    /* The same with no address. */
    SHOW_BREAKPOINT,
    /* The same with its number, as a backtrace has it. */
    SHOW_FRAME,
    SHOW_FRAME_ALONE,
    SHOW_LINE,
};

/* Of the selected frame. `list` then goes on from there. */
void stack_show_frame(struct debugger *debugger, enum showing showing);
