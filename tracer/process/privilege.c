#include "tracer/process/privilege.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

const char *privilege_withheld(pid_t tid)
{
    SCOPED_FREE char *program = string_format("/proc/%d/exe", tid);
    struct stat file;
    if (stat(program, &file) != 0)
        return NULL;
    bool sets_user = file.st_mode & S_ISUID;
    bool sets_group = (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP);
    bool has_capabilities = geteuid() != 0 && getxattr(program, "security.capability", NULL, 0) > 0;

    struct thread_status status;
    struct statvfs mount;
    if (!(sets_user || sets_group || has_capabilities) || !procfs_status(tid, &status) ||
        status.has_no_new_privileges || statvfs(program, &mount) != 0 || (mount.f_flag & ST_NOSUID))
        return NULL;
    if (sets_user && status.effective_user != file.st_uid)
        return "set-uid";
    if (sets_group && status.effective_group != file.st_gid)
        return "set-gid";
    return has_capabilities ? "given capabilities" : NULL;
}

/* A new program's stack holds argc, argv and the environment, with free room below. */
bool privilege_prepare_retry(struct thread *thread, struct injector *injector)
{
    SCOPED_FREE char *path = procfs_link(thread->tid, "exe");
    uint64_t stack = thread->registers.rsp, path_address = stack - PATH_MAX, word = sizeof stack;
    uint64_t instruction_address = injector_find_instruction(injector, thread), argument_count;
    if (!path || access(path, X_OK) != 0 || !instruction_address ||
        thread_read(thread, stack, &argument_count, word) != word ||
        !thread_write(thread, path_address, path, strlen(path) + 1))
        return false;

    uint64_t arguments[6] = {path_address, stack + word, stack + word * (argument_count + 2)};
    registers_prepare_call(&thread->registers, instruction_address, SYS_execve, arguments);
    return true;
}
