//! What the functions outside the program do: the allocator, the unwinder and the C library.
//!
//! A function with no body that is not listed here makes the verdict "undecided".

use super::ChannelId;

/// What a function without a body does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum External {
    /// Returns a fresh object, never null.
    Allocate {
        /// The argument that gives its size.
        size: usize,
        /// Whether it is filled with zeros.
        zeroed: bool,
    },
    /// `posix_memalign(result, alignment, size)`, which succeeds.
    AllocateAligned,
    /// Resizes the object of the first argument, and returns it.
    Reallocate {
        /// The argument that gives the new size.
        size: usize,
    },
    /// Frees the object of the first argument.
    Free,
    /// `memcmp(a, b, length)` or `bcmp`.
    CompareBytes,
    /// Starts unwinding, with the first argument as the exception.
    Raise,
    /// `pthread_create(handle, attributes, function, argument)`.
    Spawn,
    /// Arranges for the first argument to be called with the second when the thread ends.
    AtThreadExit,
    /// Ends the process. The first argument is the exit code.
    Exit,
    /// Ends the process with a signal.
    Abort,
    /// Anything else, described by what it reads and writes.
    Effect(Effect),
}

/// The inputs and outputs of a C function. It keeps no pointer, and calls nothing back.
///
/// Its result and the buffers that it writes depend on its arguments and on the buffers that it
/// reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// Who observes the call, its arguments and the buffers that it reads.
    pub sink: Option<Sink>,
    /// Whether it brings in data from outside, which may be what the program wrote earlier.
    pub input: bool,
    /// The memory that it reads.
    pub reads: &'static [Buffer],
    /// The memory that it may write. Such a pointer may be null.
    pub writes: &'static [Buffer],
    /// What it returns.
    pub returns: Returns,
}

/// Who observes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// This channel.
    Channel(ChannelId),
    /// The descriptor in this argument: standard output if it is 1, standard error if it is 2,
    /// and otherwise [`ChannelId::FILE`].
    Descriptor(usize),
}

/// Memory that an argument points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The argument. A variadic call may have fewer.
    pub pointer: usize,
    /// How far it extends.
    pub length: Length,
}

/// The extent of a [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// As many bytes as this argument says.
    Argument(usize),
    /// So many bytes.
    Fixed(u64),
    /// Up to the end of its object, at most: a C string, or an array.
    Rest,
    /// The rest of its object, and all that that points to: `iovec`s, or `argv`. A write changes
    /// only the memory pointed to.
    Indirect,
}

/// What a C function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// Any number, or nothing.
    Number,
    /// Null, or a pointer to the C library's own memory, which holds unknown data and pointers
    /// to more of the same.
    Foreign,
    /// Null, or a pointer into the object of this argument.
    Within(usize),
}

const fn sized(pointer: usize, length: usize) -> Buffer {
    Buffer {
        pointer,
        length: Length::Argument(length),
    }
}

const fn fixed(pointer: usize, length: u64) -> Buffer {
    Buffer {
        pointer,
        length: Length::Fixed(length),
    }
}

const fn rest(pointer: usize) -> Buffer {
    Buffer {
        pointer,
        length: Length::Rest,
    }
}

const fn indirect(pointer: usize) -> Buffer {
    Buffer {
        pointer,
        length: Length::Indirect,
    }
}

const HARMLESS: Effect = Effect {
    sink: None,
    input: false,
    reads: &[],
    writes: &[],
    returns: Returns::Number,
};
const INPUT: Effect = Effect {
    input: true,
    ..HARMLESS
};
const DESCRIPTOR: Effect = Effect {
    sink: Some(Sink::Descriptor(0)),
    ..HARMLESS
};
const FILE: Effect = observed(ChannelId::FILE);
const SOCKET: Effect = observed(ChannelId::SOCKET);
const PROCESS: Effect = observed(ChannelId::PROCESS);

const fn observed(channel: ChannelId) -> Effect {
    Effect {
        sink: Some(Sink::Channel(channel)),
        ..HARMLESS
    }
}

/// `effect!(BASE, reads [..], writes [..], returns ..)`, each part after the first optional.
macro_rules! effect {
    ($base:expr $(, reads $reads:expr)? $(, writes $writes:expr)? $(, returns $returns:expr)? ;) => {
        External::Effect(const {
            Effect { $(reads: &const { $reads },)? $(writes: &const { $writes },)? $(returns: $returns,)? ..$base }
        })
    };
}

impl External {
    /// What the function with this [path](crate::ir::Function::path) does.
    pub fn named(path: &str) -> Option<Self> {
        Some(match path.strip_prefix("__rustc::").unwrap_or(path) {
            "__rust_alloc" | "malloc" => Self::Allocate {
                size: 0,
                zeroed: false,
            },
            "__rust_alloc_zeroed" => Self::Allocate {
                size: 0,
                zeroed: true,
            },
            "posix_memalign" => Self::AllocateAligned,
            "__rust_realloc" => Self::Reallocate { size: 3 },
            "realloc" => Self::Reallocate { size: 1 },
            "__rust_dealloc" | "free" => Self::Free,
            "memcmp" | "bcmp" => Self::CompareBytes,
            "_Unwind_RaiseException" => Self::Raise,
            "pthread_create" => Self::Spawn,
            "__cxa_thread_atexit_impl" => Self::AtThreadExit,
            "exit" | "_exit" => Self::Exit,
            "abort" => Self::Abort,
            name => return system_call(name).or_else(|| library_call(name)),
        })
    }
}

/// Calls that the outside world takes part in.
#[rustfmt::skip]
fn system_call(name: &str) -> Option<External> {
    use Returns::{Foreign, Within};
    Some(match name {
        "write" | "pwrite" | "pwrite64" => effect!(DESCRIPTOR, reads [sized(1, 2)];),
        "writev" | "pwritev" | "pwritev64" => effect!(DESCRIPTOR, reads [indirect(1)];),
        "ftruncate" | "ftruncate64" | "fchmod" | "fchown" | "lseek" | "lseek64" | "flock"
        | "dup2" | "sendfile" | "sendfile64" | "copy_file_range" | "splice" => effect!(FILE;),
        "futimens" => effect!(FILE, reads [fixed(1, 32)];),
        "read" | "pread" | "pread64" | "recv" => effect!(INPUT, writes [sized(1, 2)];),
        "readv" | "preadv" | "preadv64" | "recvmsg" => effect!(INPUT, writes [indirect(1)];),
        "recvfrom" => effect!(INPUT, writes [sized(1, 2), rest(4), fixed(5, 4)];),
        "open" | "open64" | "mkdir" | "rmdir" | "unlink" | "chmod" | "chown" | "lchown" | "chdir"
        | "chroot" | "mkfifo" | "truncate" | "truncate64" => effect!(FILE, reads [rest(0)];),
        "openat" | "openat64" | "unlinkat" | "mkdirat" | "fchmodat" => effect!(FILE, reads [rest(1)];),
        "rename" | "symlink" | "link" => effect!(FILE, reads [rest(0), rest(1)];),
        "linkat" | "renameat" => effect!(FILE, reads [rest(1), rest(3)];),
        "utimensat" => effect!(FILE, reads [rest(1), fixed(2, 32)];),
        "access" => effect!(INPUT, reads [rest(0)];),
        "stat" | "stat64" | "lstat" | "lstat64" => effect!(INPUT, reads [rest(0)], writes [fixed(1, 144)];),
        "fstat" | "fstat64" => effect!(INPUT, writes [fixed(1, 144)];),
        "fstatat" | "fstatat64" => effect!(INPUT, reads [rest(1)], writes [fixed(2, 144)];),
        "statx" => effect!(INPUT, reads [rest(1)], writes [fixed(4, 256)];),
        "readlink" => effect!(INPUT, reads [rest(0)], writes [sized(1, 2)];),
        "realpath" | "opendir" => effect!(INPUT, reads [rest(0)], returns Foreign;),
        "fdopendir" | "readdir" | "readdir64" => effect!(INPUT, returns Foreign;),
        "getcwd" => effect!(INPUT, writes [sized(0, 1)], returns Within(0);),
        "send" => effect!(SOCKET, reads [sized(1, 2)];),
        "sendto" => effect!(SOCKET, reads [sized(1, 2), sized(4, 5)];),
        "sendmsg" => effect!(SOCKET, reads [indirect(1)];),
        "connect" | "bind" => effect!(SOCKET, reads [sized(1, 2)];),
        "setsockopt" => effect!(SOCKET, reads [sized(3, 4)];),
        "__ifc_log" => effect!(observed(ChannelId::LOG), reads [sized(0, 1)];),
        "listen" | "shutdown" => effect!(SOCKET;),
        "accept" | "accept4" | "getsockname" | "getpeername" => effect!(HARMLESS, writes [rest(1), fixed(2, 4)];),
        "getsockopt" => effect!(HARMLESS, writes [rest(3), fixed(4, 4)];),
        "getaddrinfo" => effect!(SOCKET, reads [rest(0), rest(1)], writes [fixed(3, 8)];),
        "fork" | "kill" | "killpg" | "raise" | "setsid" | "setpgid" | "setuid" | "setgid"
        | "setgroups" => effect!(PROCESS;),
        "execvp" | "execv" => effect!(PROCESS, reads [rest(0), indirect(1)];),
        "posix_spawn" | "posix_spawnp" => effect!(PROCESS, reads [rest(1), indirect(4), indirect(5)], writes [fixed(0, 4)];),
        "posix_spawn_file_actions_addchdir_np" | "posix_spawn_file_actions_addchdir" => effect!(PROCESS, reads [rest(1)];),
        "setenv" => effect!(PROCESS, reads [rest(0), rest(1)];),
        "unsetenv" | "system" => effect!(PROCESS, reads [rest(0)];),
        "waitpid" => effect!(INPUT, writes [fixed(1, 4)];),
        "waitid" => effect!(INPUT, writes [fixed(2, 128)];),
        "poll" => effect!(INPUT, reads [rest(0)], writes [rest(0)];),
        "epoll_wait" => effect!(INPUT, writes [rest(1)];),
        "ioctl" => effect!(HARMLESS, writes [rest(2)];),
        "pipe" | "pipe2" => effect!(HARMLESS, writes [fixed(0, 8)];),
        "socketpair" => effect!(HARMLESS, writes [fixed(3, 8)];),
        _ => return None,
    })
}

/// Calls that nobody outside observes.
#[rustfmt::skip]
fn library_call(name: &str) -> Option<External> {
    use Returns::{Foreign, Within};
    Some(match name {
        "strlen" | "strnlen" => effect!(HARMLESS, reads [rest(0)];),
        "memchr" | "memrchr" => effect!(HARMLESS, reads [sized(0, 2)], returns Within(0);),
        "getenv" => effect!(HARMLESS, reads [rest(0)], returns Foreign;),
        "__errno_location" | "gai_strerror" | "gnu_get_libc_version" => effect!(HARMLESS, returns Foreign;),
        "strerror_r" | "__xpg_strerror_r" | "pthread_getname_np" => effect!(HARMLESS, writes [sized(1, 2)];),
        "getrandom" | "getentropy" | "gethostname" => effect!(HARMLESS, writes [sized(0, 1)];),
        // The crate, before and since 0.3. Its fallback would count as reading a file.
        "getrandom::getrandom" | "getrandom::backends::linux_android_with_fallback::fill_inner" => {
            effect!(HARMLESS, writes [sized(0, 1)];)
        }
        "clock_gettime" | "nanosleep" => effect!(HARMLESS, writes [fixed(1, 16)];),
        "clock_nanosleep" => effect!(HARMLESS, writes [fixed(3, 16)];),
        "sched_getaffinity" => effect!(HARMLESS, writes [sized(2, 1)];),
        "tcgetattr" => effect!(HARMLESS, writes [fixed(1, 60)];),
        "getpwuid_r" => effect!(HARMLESS, writes [fixed(1, 48), sized(2, 3), fixed(4, 8)];),
        "__rust_no_alloc_shim_is_unstable_v2" | "_Unwind_DeleteException" | "close" | "closedir"
        | "dirfd" | "dup" | "fcntl" | "fcntl64" | "fsync" | "fdatasync" | "isatty" | "tcsetattr"
        | "socket" | "freeaddrinfo" | "__res_init" | "eventfd" | "epoll_create1" | "epoll_ctl"
        | "getpid" | "getppid" | "gettid" | "getuid" | "geteuid" | "getgid" | "getegid"
        | "sysconf" | "getauxval" | "sched_yield" | "pause" | "sigemptyset" | "sigaddset"
        | "sigaltstack" | "mprotect" | "munmap" | "madvise" | "mlock" | "munlock" => effect!(HARMLESS;),
        "pthread_self" | "pthread_join" | "pthread_detach" | "pthread_setname_np"
        | "pthread_sigmask" | "pthread_getattr_np" => effect!(HARMLESS;),
        _ if ["pthread_attr_", "posix_spawnattr_", "posix_spawn_file_actions_"]
            .iter().any(|family| name.starts_with(family)) => effect!(HARMLESS;),
        _ if is_mathematical(name) || name.strip_suffix('f').is_some_and(is_mathematical) => effect!(HARMLESS;),
        _ => return None,
    })
}

fn is_mathematical(name: &str) -> bool {
    const NAMES: &str = "acos acosh asin asinh atan atan2 atanh cbrt cosh erf erfc expm1 fdim fmod \
                         hypot ldexp log1p sinh tan tanh tgamma";
    NAMES.split(' ').any(|known| known == name)
}
