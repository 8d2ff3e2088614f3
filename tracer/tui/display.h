/* The display: the title, the pane, the source, the path to the cursor and the status line. */
#pragma once

#include "tracer/tui/browser.h"

/* How many lines of the pane fit: at least one. */
size_t display_pane_height(const struct browser *browser);

/* Finding the lines may take long. Any key ends that, and what was found is kept for next time. */
void display_draw(struct browser *browser);
