/* A survey: what tracing would do to each module of a program, worked out without tracing it. */
#pragma once

#include "base/pattern.h"
#include "tracer/planning/outcomes.h"
#include "tracer/planning/planner.h"

#include <sys/types.h>

struct surveyed_module {
    struct module *module;
    struct selection *selection;
    const struct plan *plan;
    struct outcomes outcomes;
};

struct survey {
    struct program program;
    /* Only those in which something is selected. */
    ARRAY(struct surveyed_module) modules;
};

#define SCOPED_SURVEY SCOPED(survey_deinit)

/* `name` is a program or a library: a path, or a name in the current folder or on PATH. */
MUST_CHECK bool survey_open_file(struct survey *survey, struct planner *planner, const char *name,
                                 struct error *error);
/* It reads /proc, and does not stop the process. */
MUST_CHECK bool survey_open_process(struct survey *survey, struct planner *planner, pid_t pid,
                                    struct error *error);

/* Selects and plans every module. */
void survey_plan(struct survey *survey, struct planner *planner, enum engine engine);

void survey_deinit(struct survey *survey);

/* Whether this is a function or an inlined instance that the pattern names. */
bool outcome_matches(const struct outcome *outcome, const struct pattern *pattern);
