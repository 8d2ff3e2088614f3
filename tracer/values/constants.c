#include "tracer/values/constants.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <locale.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <regex.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <syslog.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

/* clang-format off */
/* A constant, or a flag of its own bits; and a value of the bits under a mask. */
#define N(name) {#name, (uint64_t)(int64_t)(name), (uint32_t)(name)}
#define M(name, mask) {#name, (name), (mask)}
#define SET(annotation, are_flags, ...) \
    {annotation, are_flags, (const struct name[]){__VA_ARGS__}, \
     sizeof((const struct name[]){__VA_ARGS__}) / sizeof(struct name)}
#define FLAGS true
#define ONE_OF false

/* A flag of several bits comes before the flags of those bits. */
static const struct constant_set sets[] = {
    SET("$open", FLAGS, M(O_RDONLY, O_ACCMODE), M(O_WRONLY, O_ACCMODE), M(O_RDWR, O_ACCMODE),
        N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK), N(O_SYNC),
        N(O_DSYNC), N(O_ASYNC), N(O_DIRECT), N(O_TMPFILE), N(O_DIRECTORY), N(O_NOFOLLOW),
        N(O_NOATIME), N(O_CLOEXEC), N(O_PATH)),
    SET("$pipe", FLAGS, N(O_NONBLOCK), N(O_DIRECT), N(O_CLOEXEC)),
    SET("$folder", ONE_OF, N(AT_FDCWD)),
    SET("$at", FLAGS, N(AT_SYMLINK_NOFOLLOW), N(AT_SYMLINK_FOLLOW), N(AT_NO_AUTOMOUNT),
        N(AT_EMPTY_PATH)),
    SET("$unlink", FLAGS, N(AT_REMOVEDIR)),
    SET("$access", FLAGS, M(F_OK, ~0u), N(R_OK), N(W_OK), N(X_OK)),
    SET("$whence", ONE_OF, N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE)),
    SET("$fcntl", ONE_OF, N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL), N(F_SETFL), N(F_GETLK),
        N(F_SETLK), N(F_SETLKW), N(F_SETOWN), N(F_GETOWN), N(F_OFD_GETLK), N(F_OFD_SETLK),
        N(F_OFD_SETLKW), N(F_DUPFD_CLOEXEC), N(F_SETPIPE_SZ), N(F_GETPIPE_SZ), N(F_ADD_SEALS),
        N(F_GET_SEALS)),
    SET("$ioctl", ONE_OF, N(TCGETS), N(TCSETS), N(TCSETSW), N(TCSETSF), N(TIOCSCTTY), N(TIOCGPGRP),
        N(TIOCSPGRP), N(TIOCGWINSZ), N(TIOCSWINSZ), N(FIONREAD), N(FIONBIO), N(FIONCLEX),
        N(FIOCLEX), N(FIOASYNC)),
    SET("$lock", FLAGS, N(LOCK_SH), N(LOCK_EX), N(LOCK_NB), N(LOCK_UN)),
    SET("$buffering", ONE_OF, N(_IOFBF), N(_IOLBF), N(_IONBF)),
    SET("$protection", FLAGS, M(PROT_NONE, ~0u), N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC),
        N(PROT_GROWSDOWN)),
    SET("$map", FLAGS, M(MAP_SHARED, MAP_TYPE), M(MAP_PRIVATE, MAP_TYPE),
        M(MAP_SHARED_VALIDATE, MAP_TYPE), N(MAP_FIXED), N(MAP_ANONYMOUS), N(MAP_32BIT),
        N(MAP_GROWSDOWN), N(MAP_DENYWRITE), N(MAP_LOCKED), N(MAP_NORESERVE), N(MAP_POPULATE),
        N(MAP_STACK), N(MAP_HUGETLB), N(MAP_FIXED_NOREPLACE)),
    SET("$remap", FLAGS, N(MREMAP_MAYMOVE), N(MREMAP_FIXED)),
    SET("$sync", FLAGS, N(MS_ASYNC), N(MS_INVALIDATE), N(MS_SYNC)),
    SET("$advice", ONE_OF, N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED),
        N(MADV_DONTNEED), N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_DOFORK),
        N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE), N(MADV_DONTDUMP), N(MADV_DODUMP)),
    SET("$signal", ONE_OF, N(SIGHUP), N(SIGINT), N(SIGQUIT), N(SIGILL), N(SIGTRAP), N(SIGABRT),
        N(SIGBUS), N(SIGFPE), N(SIGKILL), N(SIGUSR1), N(SIGSEGV), N(SIGUSR2), N(SIGPIPE),
        N(SIGALRM), N(SIGTERM), N(SIGSTKFLT), N(SIGCHLD), N(SIGCONT), N(SIGSTOP), N(SIGTSTP),
        N(SIGTTIN), N(SIGTTOU), N(SIGURG), N(SIGXCPU), N(SIGXFSZ), N(SIGVTALRM), N(SIGPROF),
        N(SIGWINCH), N(SIGIO), N(SIGPWR), N(SIGSYS)),
    SET("$disposition", ONE_OF, {"SIG_DFL", 0, 0}, {"SIG_IGN", 1, 0}),
    SET("$masking", ONE_OF, N(SIG_BLOCK), N(SIG_UNBLOCK), N(SIG_SETMASK)),
    SET("$wait", FLAGS, N(WNOHANG), N(WUNTRACED), N(WEXITED), N(WCONTINUED), N(WNOWAIT), N(__WALL)),
    SET("$family", ONE_OF, N(AF_UNSPEC), N(AF_UNIX), N(AF_INET), N(AF_INET6), N(AF_NETLINK),
        N(AF_PACKET), N(AF_VSOCK)),
    SET("$socket", FLAGS, M(SOCK_STREAM, 0xf), M(SOCK_DGRAM, 0xf), M(SOCK_RAW, 0xf),
        M(SOCK_SEQPACKET, 0xf), N(SOCK_CLOEXEC), N(SOCK_NONBLOCK)),
    SET("$level", ONE_OF, N(IPPROTO_IP), N(SOL_SOCKET), N(IPPROTO_TCP), N(IPPROTO_UDP),
        N(IPPROTO_IPV6)),
    SET("$socket_option", ONE_OF, N(SO_REUSEADDR), N(SO_TYPE), N(SO_ERROR), N(SO_BROADCAST),
        N(SO_SNDBUF), N(SO_RCVBUF), N(SO_KEEPALIVE), N(SO_LINGER), N(SO_REUSEPORT), N(SO_PASSCRED),
        N(SO_PEERCRED), N(SO_RCVTIMEO), N(SO_SNDTIMEO)),
    SET("$tcp_option", ONE_OF, N(TCP_NODELAY), N(TCP_MAXSEG), N(TCP_CORK), N(TCP_KEEPIDLE),
        N(TCP_KEEPINTVL), N(TCP_KEEPCNT), N(TCP_DEFER_ACCEPT), N(TCP_INFO), N(TCP_QUICKACK),
        N(TCP_FASTOPEN)),
    SET("$message", FLAGS, N(MSG_OOB), N(MSG_PEEK), N(MSG_TRUNC), N(MSG_DONTWAIT), N(MSG_EOR),
        N(MSG_WAITALL), N(MSG_ERRQUEUE), N(MSG_NOSIGNAL), N(MSG_MORE), N(MSG_CMSG_CLOEXEC)),
    SET("$shutdown", ONE_OF, N(SHUT_RD), N(SHUT_WR), N(SHUT_RDWR)),
    SET("$epoll", ONE_OF, N(EPOLL_CTL_ADD), N(EPOLL_CTL_DEL), N(EPOLL_CTL_MOD)),
    SET("$epoll_create", FLAGS, N(EPOLL_CLOEXEC)),
    SET("$eventfd", FLAGS, N(EFD_SEMAPHORE), N(EFD_NONBLOCK), N(EFD_CLOEXEC)),
    SET("$clock", ONE_OF, N(CLOCK_REALTIME), N(CLOCK_MONOTONIC), N(CLOCK_PROCESS_CPUTIME_ID),
        N(CLOCK_THREAD_CPUTIME_ID), N(CLOCK_MONOTONIC_RAW), N(CLOCK_REALTIME_COARSE),
        N(CLOCK_MONOTONIC_COARSE), N(CLOCK_BOOTTIME), N(CLOCK_TAI)),
    SET("$timer", ONE_OF, N(ITIMER_REAL), N(ITIMER_VIRTUAL), N(ITIMER_PROF)),
    SET("$dlopen", FLAGS, N(RTLD_LAZY), N(RTLD_NOW), N(RTLD_NOLOAD), N(RTLD_DEEPBIND),
        N(RTLD_GLOBAL), N(RTLD_NODELETE)),
    SET("$resource", ONE_OF, N(RLIMIT_CPU), N(RLIMIT_FSIZE), N(RLIMIT_DATA), N(RLIMIT_STACK),
        N(RLIMIT_CORE), N(RLIMIT_RSS), N(RLIMIT_NPROC), N(RLIMIT_NOFILE), N(RLIMIT_MEMLOCK),
        N(RLIMIT_AS)),
    SET("$usage", ONE_OF, N(RUSAGE_SELF), N(RUSAGE_CHILDREN), N(RUSAGE_THREAD)),
    SET("$sysconf", ONE_OF, N(_SC_ARG_MAX), N(_SC_CHILD_MAX), N(_SC_CLK_TCK), N(_SC_NGROUPS_MAX),
        N(_SC_OPEN_MAX), N(_SC_PAGESIZE), N(_SC_IOV_MAX), N(_SC_GETPW_R_SIZE_MAX),
        N(_SC_GETGR_R_SIZE_MAX), N(_SC_NPROCESSORS_CONF), N(_SC_NPROCESSORS_ONLN),
        N(_SC_PHYS_PAGES), N(_SC_AVPHYS_PAGES)),
    SET("$category", ONE_OF, N(LC_CTYPE), N(LC_NUMERIC), N(LC_TIME), N(LC_COLLATE), N(LC_MONETARY),
        N(LC_MESSAGES), N(LC_ALL)),
    SET("$prctl", ONE_OF, N(PR_SET_PDEATHSIG), N(PR_GET_DUMPABLE), N(PR_SET_DUMPABLE),
        N(PR_SET_NAME), N(PR_GET_NAME), N(PR_SET_SECCOMP), N(PR_SET_CHILD_SUBREAPER),
        N(PR_SET_NO_NEW_PRIVS), N(PR_SET_PTRACER)),
    SET("$syscall", ONE_OF, N(SYS_read), N(SYS_write), N(SYS_close), N(SYS_getpid), N(SYS_clone),
        N(SYS_exit), N(SYS_gettid), N(SYS_futex), N(SYS_getdents64), N(SYS_exit_group),
        N(SYS_tgkill), N(SYS_perf_event_open), N(SYS_seccomp), N(SYS_getrandom),
        N(SYS_memfd_create), N(SYS_bpf), N(SYS_membarrier), N(SYS_copy_file_range), N(SYS_statx),
        N(SYS_io_uring_setup), N(SYS_io_uring_enter), N(SYS_pidfd_open), N(SYS_clone3)),
    SET("$priority", ONE_OF, N(LOG_EMERG), N(LOG_ALERT), N(LOG_CRIT), N(LOG_ERR), N(LOG_WARNING),
        N(LOG_NOTICE), N(LOG_INFO), N(LOG_DEBUG)),
    SET("$regex", FLAGS, N(REG_EXTENDED), N(REG_ICASE), N(REG_NEWLINE), N(REG_NOSUB)),
    SET("$fnmatch", FLAGS, N(FNM_PATHNAME), N(FNM_NOESCAPE), N(FNM_PERIOD), N(FNM_LEADING_DIR),
        N(FNM_CASEFOLD)),
    SET("$terminal", ONE_OF, N(TCSANOW), N(TCSADRAIN), N(TCSAFLUSH)),
    SET("$random", FLAGS, N(GRND_NONBLOCK), N(GRND_RANDOM)),
};
/* clang-format on */

/* Linux's errno values are all below this. */
enum {
    ERRNO_LIMIT = 256
};

const struct constant_set *constant_set_named(const char *annotation)
{
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (strcmp(sets[i].annotation, annotation) == 0)
            return &sets[i];
    return NULL;
}

bool constant_find(const char *name, int64_t *value)
{
    for (const struct constant_set *set = sets; set < sets + COUNT_OF(sets); set++) {
        for (size_t i = 0; i < set->count; i++) {
            *value = (int64_t)set->names[i].value;
            if (strcmp(set->names[i].text, name) == 0)
                return true;
        }
    }
    for (*value = 1; *value < ERRNO_LIMIT; ++*value)
        if (strerrorname_np((int)*value) && strcmp(strerrorname_np((int)*value), name) == 0)
            return true;
    return false;
}
