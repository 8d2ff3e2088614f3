/* Writing a layout into a process, and taking it out again. No byte that is not ours is changed. */
#pragma once

#include "disasm/layout.h"
#include "tracer/probes/surgery.h"

/* Fails, with nothing changed, if the code in memory is not the file's where a patch would go. */
MUST_CHECK bool patches_apply(const struct layout *layout, const struct module *module,
                              const struct surgery *surgery, struct error *error);

void patches_revert(const struct layout *layout, const struct module *module,
                    const struct surgery *surgery);
