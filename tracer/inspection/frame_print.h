/* Frames as text, in gdb's form. What comes from the program cannot steer a terminal. */
#pragma once

#include "tracer/inspection/frame_machine.h"

/* `parse (text = "x") at parser.c:12`, with no newline. Without a line, the address comes first. */
void frame_print(struct text *text, struct backtrace *backtrace, const struct frame *frame);

/* The same as a line of a backtrace: `#1  main () at main.c:30`. */
void frame_print_numbered(struct text *text, struct backtrace *backtrace,
                          const struct frame *frame);

/* A whole backtrace of a task that has surfaced, or its first `limit` frames. */
void task_print_backtrace(struct text *text, const struct task *task, size_t limit);
