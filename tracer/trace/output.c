#include "tracer/trace/output.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    /* A deleted trace is kept only if the disk has so many times its size free. */
    ROOM_TO_RETIRED = 16
};

static bool output_open_directly(struct trace_output *output, struct error *error)
{
    bool is_stdout = strcmp(output->path, "-") == 0;
    output->fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                           : open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (output->fd < 0)
        return error_from_errno(error, "cannot write the trace to %s", output->path);
    if (isatty(output->fd))
        return error_set(error, "a trace is not text, and will not be written to a terminal; name "
                                "a file with -o, or leave out `record` to see the calls");
    return true;
}

static bool output_open_temporary(struct trace_output *output, struct error *error)
{
    /* Replace what a symbolic link leads to, not the link. */
    struct stat status;
    char *target = lstat(output->path, &status) == 0 && S_ISLNK(status.st_mode)
                       ? realpath(output->path, NULL)
                       : NULL;
    if (target) {
        free(output->path);
        output->path = target;
    }

    char *temporary = string_format("%s.XXXXXX", output->path);
    output->fd = mkostemp(temporary, O_CLOEXEC);
    if (output->fd < 0) {
        error_fill(error, ERROR_FAILURE, errno, "cannot create %s", output->path);
        free(temporary);
        return false;
    }
    output->temporary_path = temporary;
    return true;
}

bool trace_output_open(struct trace_output *output, const char *path, struct error *error)
{
    *output = (struct trace_output){.fd = -1, .retired_fd = -1, .path = string_copy(path)};
    struct stat status;
    bool is_direct = !*path || strcmp(path, "-") == 0 ||
                     (stat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno != ENOENT);
    if (is_direct ? output_open_directly(output, error) : output_open_temporary(output, error))
        return true;
    trace_output_close(output);
    return false;
}

/*
 * The program runs meanwhile, and stalls if its ring is not read. Freeing a large file would take
 * long, so that is put off unless the disk is short of room. So would renaming one file over
 * another, at which ext4 starts to write the first out.
 */
static bool output_retire(struct trace_output *output, const char *old_path)
{
    struct stat status;
    struct statvfs disk;
    if (lstat(old_path, &status) != 0)
        return true;
    if (fstatvfs(output->fd, &disk) == 0 &&
        disk.f_bavail * disk.f_frsize / ROOM_TO_RETIRED > (uint64_t)status.st_size)
        output->retired_fd = open(old_path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return unlink(old_path) == 0;
}

bool trace_output_commit(struct trace_output *output, struct error *error)
{
    if (!output->temporary_path)
        return true;

    SCOPED_FREE char *old_path = string_format("%s.old", output->path);
    struct stat status;
    if (lstat(output->path, &status) == 0 &&
        (!output_retire(output, old_path) || rename(output->path, old_path) != 0))
        return error_from_errno(error, "cannot keep the last trace as %s", old_path);
    if (rename(output->temporary_path, output->path) != 0)
        return error_from_errno(error, "cannot name the trace %s", output->path);
    free(output->temporary_path);
    output->temporary_path = NULL;
    return true;
}

void trace_output_close(struct trace_output *output)
{
    if (output->temporary_path)
        unlink(output->temporary_path);
    scoped_close(&output->fd);
    scoped_close(&output->retired_fd);
    free(output->temporary_path);
    free(output->path);
    *output = (struct trace_output){.fd = -1, .retired_fd = -1};
}
