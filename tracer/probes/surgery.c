#include "tracer/probes/surgery.h"

#include "tracer/process/procfs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    HIGHEST_ERRNO = 4095
};

void surgery_begin(struct surgery *surgery, int memory, struct maps *maps,
                   struct injector *injector, struct thread *thread)
{
    *surgery = (struct surgery){.memory = memory, .maps = maps};
    surgery->can_inject = injection_begin(&surgery->injection, injector, thread, &surgery->refusal);
}

void surgery_end(struct surgery *surgery)
{
    if (surgery->can_inject)
        injection_end(&surgery->injection);
}

bool surgery_is_moot(const struct surgery *surgery)
{
    return thread_was_killed(surgery->injection.thread);
}

bool surgery_read(const struct surgery *surgery, uint64_t address, void *out, size_t size)
{
    return pread(surgery->memory, out, size, (off_t)address) == (ssize_t)size;
}

bool surgery_write(const struct surgery *surgery, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(surgery->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool surgery_accept(struct surgery *surgery, int64_t result, const char *call)
{
    if (result >= 0 || result < -HIGHEST_ERRNO)
        return true;
    return error_set(&surgery->refusal, "%s failed in it: %s", call, strerror((int)-result));
}

static struct span surgery_map(struct surgery *surgery, uint64_t wanted, size_t size,
                               int protection, int flags, int64_t fd)
{
    if (!surgery->can_inject)
        return (struct span){0};
    size = ROUND_UP(size, PAGE_BYTES);
    int64_t address = INJECT(&surgery->injection, SYS_mmap, wanted, size, protection, flags, fd, 0);
    if (!surgery_accept(surgery, address, "mmap"))
        return (struct span){0};

    ARRAY_PUSH(surgery->maps,
               (struct mapping){.start = address, .end = address + size, .path = ""});
    ARRAY_SORT(surgery->maps, array_compare_keys);
    return (struct span){address, address + size};
}

struct span surgery_map_code(struct surgery *surgery, struct span near, size_t size)
{
    uint64_t room = maps_room_near(surgery->maps, near.start, near.end, ROUND_UP(size, PAGE_BYTES));
    if (room)
        return surgery_map(surgery, room, size, PROT_READ | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
    error_set(&surgery->refusal, "it has no free memory within 2 GB of its code");
    return (struct span){0};
}

struct span surgery_map_data(struct surgery *surgery, size_t size)
{
    return surgery_map(surgery, 0, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/*
 * Another process may share the descriptor table and have swapped the memfd for a file that only
 * we may write to, so it is examined before it is opened for real.
 */
static int open_memfd(pid_t tid, int64_t their_fd)
{
    SCOPED_FREE char *name = string_format("fd/%d", (int)their_fd);
    SCOPED_FD int path_fd = procfs_open(tid, name, O_PATH);
    struct stat file;
    if (path_fd < 0 || fstat(path_fd, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink ||
        file.st_size)
        return -1;
    return descriptor_reopen(path_fd, O_RDWR);
}

struct span surgery_map_shared(struct surgery *surgery, size_t size, int *memfd)
{
    static const char name[] = "calltap";
    struct injection *injection = &surgery->injection;
    struct span mapped = {0};
    if (!surgery->can_inject)
        return mapped;
    int64_t fd = INJECT(injection, SYS_memfd_create, injection_place(injection, name, sizeof name),
                        MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (!surgery_accept(surgery, fd, "memfd_create"))
        return mapped;

    *memfd = open_memfd(injection->thread->tid, fd);
    if (*memfd < 0)
        error_set(&surgery->refusal, "calltap cannot open the memory that it would share with it");
    else
        mapped = surgery_map(surgery, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    INJECT(injection, SYS_close, fd);
    if (mapped.end)
        INJECT(injection, SYS_madvise, mapped.start, size, MADV_DONTDUMP);
    return mapped;
}

void surgery_unmap(struct surgery *surgery, struct span *mapped)
{
    if (mapped->end && surgery->can_inject)
        INJECT(&surgery->injection, SYS_munmap, mapped->start, mapped->end - mapped->start);
    *mapped = (struct span){0};
}
