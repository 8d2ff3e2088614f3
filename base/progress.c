#include "base/progress.h"

#include "base/text.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_DRAW_NS = 1000 * 1000 * 1000,
    REDRAW_NS = 100 * 1000 * 1000,
    USUAL_COLUMNS = 80,
};

#define ERASE_LINE "\r\033[K"

static uint64_t coarse_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 * 1000 * 1000 + now.tv_nsec;
}

/* The process that holds ptrace leaves the foreground group, but not the front end, its parent. */
static bool is_watched(void)
{
    const char *terminal = getenv("TERM");
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return !(terminal && strcmp(terminal, "dumb") == 0) && foreground > 0 &&
           (foreground == getpgrp() || foreground == getpgid(getppid()));
}

static size_t terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

struct progress progress_begin(const char *label)
{
    return (struct progress){.label = label, .next_draw_ns = coarse_now_ns() + FIRST_DRAW_NS};
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
    uint64_t now_ns = coarse_now_ns();
    if (now_ns < progress->next_draw_ns)
        return;
    progress->next_draw_ns = now_ns + REDRAW_NS;
    if (!is_watched())
        return;

    SCOPED_TEXT struct text line = {0};
    text_add(&line, "calltap: ");
    text_add_printable(&line, progress->label, strlen(progress->label));
    text_add(&line, "... ");
    if (total)
        text_add_format(&line, "%d%%", (int)(100.0 * (double)LESSER(done, total) / (double)total));
    else if (done)
        text_add_unsigned(&line, done);

    /* A line that wrapped could not be erased. The cut falls between UTF-8 characters. */
    size_t length = LESSER(line.length, terminal_columns() - 1);
    while (length > 0 && (text_string(&line)[length] & 0xc0) == 0x80)
        length--;
    fprintf(stderr, ERASE_LINE "%.*s", (int)length, line.bytes);
    progress->is_drawn = true;
}

void progress_clear(struct progress *progress)
{
    if (progress->is_drawn)
        fputs(ERASE_LINE, stderr);
    progress->is_drawn = false;
}
