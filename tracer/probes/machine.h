/* A stopped task as recipes see it. */
#pragma once

#include "symbols/recipe.h"
#include "tracer/probes/task.h"

struct task_machine {
    struct machine machine;
    const struct task *task;
};

/* `bias` is that of the module which the recipe belongs to. */
struct task_machine task_machine(const struct task *task, uint64_t bias);
