/* Programs that gain privileges on exec. The kernel withholds those unless their tracer is root. */
#pragma once

#include "tracer/process/inject.h"

/* Just after exec: "set-uid", "set-gid" or "given capabilities" if it has been denied; or NULL. */
const char *privilege_withheld(pid_t tid);

/*
 * Sets the thread up to exec the same program again, so that once it is detached it gets its
 * privileges after all. It has not run an instruction of that program yet.
 */
bool privilege_prepare_retry(struct thread *thread, struct injector *injector);
