/* Keys: one table says what each does, and is the help screen too. */
#pragma once

#include "tracer/views/reading.h"

/* Shows a fresh reading on the terminal, and follows the keys until the user quits. */
MUST_CHECK bool keys_browse(struct reading *reading, struct error *error);
