#include "base/progress.h"

#include "base/text.h"
#include "tests/unit/unit.h"

#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

static void work(bool is_long)
{
    SCOPED_PROGRESS struct progress progress = progress_begin("reading a\033b");
    progress.next_draw_ns = is_long ? 0 : UINT64_MAX;
    progress_update(&progress, 1, 4);
}

/* What a child that does `work` writes to its terminal, or to a pipe. */
static void assert_shown(bool is_long, bool is_on_terminal, const char *expected)
{
    int ends[2] = {-1, -1};
    assert_true(is_on_terminal || pipe(ends) == 0);
    pid_t child = is_on_terminal ? forkpty(&ends[0], NULL, NULL, NULL) : fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("TERM", "xterm", true);
        if (!is_on_terminal)
            dup2(ends[1], STDERR_FILENO);
        work(is_long);
        _exit(0);
    }
    scoped_close(&ends[1]);
    SCOPED_TEXT struct text shown = {0};
    for (ssize_t size; (size = read(ends[0], text_reserve(&shown, 64), 64)) > 0;)
        shown.length += size;
    close(ends[0]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_string_equal(text_string(&shown), expected);
}

TEST(long_work_is_shown_on_a_terminal_and_then_erased)
{
    assert_shown(true, true, "\r\033[Kcalltap: reading a\\033b... 25%\r\033[K");
}

TEST(short_work_is_not_shown)
{
    assert_shown(false, true, "");
}

TEST(nothing_is_written_to_a_pipe)
{
    assert_shown(true, false, "");
}

RUN_TESTS(cmocka_unit_test(long_work_is_shown_on_a_terminal_and_then_erased),
          cmocka_unit_test(short_work_is_not_shown), cmocka_unit_test(nothing_is_written_to_a_pipe))
