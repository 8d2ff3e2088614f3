/*
 * Rules: the session's patterns, and what they say about one function.
 *
 * The last rule that matches decides, and every -U comes after every -P; but nothing overrules a
 * PATTERN_FORCE. Each rule counts its matches, so that one with none can be reported.
 */
#pragma once

#include "base/pattern.h"
#include "base/text.h"
#include "symbols/functions.h"
#include "tracer/planning/planner.h"

struct rule {
    struct pattern pattern;
    enum pattern_role role;
    /* Text that is in every mangled name that the pattern can match. It saves demangling. */
    char *hint;
    size_t matches;
    /* Somebody else warns if it matches nothing. */
    bool is_quiet;
};

struct rules ARRAY_OF(struct rule *);

MUST_CHECK bool rules_add(struct rules *rules, enum pattern_role role, const char *text,
                          struct error *error);
void rules_deinit(struct rules *rules);

static inline bool rule_selects(const struct rule *rule)
{
    return rule->role != PATTERN_UNPROBE;
}

/* Appends to `applying`, which only borrows them, the rules that bear on a module's functions. */
void rules_for_module(const struct rules *rules, const struct module *module, bool is_own,
                      struct rules *applying);

struct ruling {
    /* The rule that decides, or NULL. */
    struct rule *rule;
    /* The name that it matched, if that is not the function's own source name. */
    const char *linkage_name;
};

/* These two count the matches. An unnamed function is matched as `module+0xOFFSET`. */
struct ruling rules_judge_function(const struct rules *rules, struct module *module,
                                   const struct function *function);
struct ruling rules_judge_name(const struct rules *rules, const char *name);

/* This one counts nothing. */
bool rules_any_matches_name(const struct rules *rules, const char *name);

/* `by_default` is the answer where no rule decides. */
static inline bool ruling_selects(struct ruling ruling, bool by_default)
{
    return ruling.rule ? rule_selects(ruling.rule) : by_default;
}

/* Whether the user asked for this very function, with no wildcard at work. */
static inline bool ruling_is_by_name(struct ruling ruling)
{
    return ruling.rule && !pattern_has_wildcard(&ruling.rule->pattern);
}
