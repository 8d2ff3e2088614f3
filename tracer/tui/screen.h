/*
 * The screen: lines of styled text out, keys in. Only this file draws with ncurses.
 *
 * Text is printable UTF-8 with the style marks of `struct output`. Whatever else it holds, or the
 * locale cannot show, is drawn as a question mark.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define CONTROL(letter) ((letter)&0x1f)

/* Other keys are bytes, or ncurses's. */
enum {
    KEY_ESCAPE = 27,
    KEY_HANGUP = -2
};

/* What ends long work. */
enum patience {
    UNTIL_CANCELLED,
    UNTIL_ANY_KEY
};

struct screen {
    void *terminal;
    bool has_color;
    /* Keys that were typed during long work. */
    ARRAY(int) typed;
    const char *work;
    enum patience patience;
    uint64_t next_look_ns;
    bool is_cancelled;
};

/* How one line is drawn. All zeros is plain. */
struct look {
    bool is_reversed;
    /* Columns to leave out at the left. */
    size_t scroll;
    /* A string to highlight, or NULL. */
    const char *sought;
};

/* Fails unless standard input and output are a terminal that can move its cursor. */
MUST_CHECK bool screen_open(struct screen *screen, bool has_color, struct error *error);
void screen_close(struct screen *screen);

size_t screen_height(void);
size_t screen_width(void);

/* Fills line `y`, and empties `text`. */
void screen_draw(const struct screen *screen, size_t y, struct text *text, struct look look);

/* Shows what was drawn, and waits. */
int screen_next_key(struct screen *screen);

/* Reads a line of text at the bottom. False if the user gives up. */
bool screen_ask(struct screen *screen, const char *question, struct text *answer);

/* `work` is shown, as in "searching", if it lasts. This clears `is_cancelled`. */
void screen_begin_work(struct screen *screen, const char *work, enum patience patience);

/* A reading's `may_go_on`. */
bool screen_may_go_on(void *screen, uint64_t done, uint64_t total);

void screen_repaint(void);
