//! Starting, limiting and ending an operating-system process.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::sync::{Mutex, PoisonError, mpsc};
use std::{io, thread};

use rustix::process::{Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions};

use super::{boot, protocol};

/// An executable, held open so that a restart runs the same code even if the file was replaced.
pub(super) struct Program {
    file: File,
    path: Option<PathBuf>,
}

impl Program {
    /// Opens the executable at `path`, or the one that this process runs.
    pub(super) fn open(path: Option<&Path>) -> Result<Self, String> {
        let source = path.unwrap_or(Path::new("/proc/self/exe"));
        let opened = File::options()
            .read(true)
            .custom_flags(libc::O_PATH)
            .open(source);
        Ok(Self {
            file: opened.map_err(|error| format!("cannot open `{}`: {error}", source.display()))?,
            path: path.map(Path::to_owned),
        })
    }

    pub(super) fn describe(&self) -> String {
        let path = self.path.as_ref();
        path.map_or("the child".into(), |path| format!("`{}`", path.display()))
    }

    pub(super) fn run(&self, name: &str, socket: OwnedFd, limited: bool) -> io::Result<Process> {
        let mut command = Command::new(format!("/proc/self/fd/{}", self.file.as_raw_fd()));
        command
            .arg0(name)
            .env(protocol::VARIABLE, boot::summons(self.path.is_none()))
            // Printing a backtrace needs memory and files, and would hide why the child aborted.
            .env("RUST_BACKTRACE", "0")
            .stdin(socket)
            .process_group(0);
        if limited {
            // glibc would reserve 64 MiB of the limit for each thread.
            command.env("MALLOC_ARENA_MAX", "1");
        }
        spawn(command).map(|child| Process { child, ended: None })
    }
}

/// Spawns on a thread that never ends, since the kernel kills a child when the *thread* that
/// spawned it does.
fn spawn(command: Command) -> io::Result<process::Child> {
    type Request = (Command, mpsc::Sender<io::Result<process::Child>>);
    static SPAWNER: Mutex<Option<mpsc::Sender<Request>>> = Mutex::new(None);

    let (reply, answer) = mpsc::channel();
    let mut spawner = SPAWNER.lock().unwrap_or_else(PoisonError::into_inner);
    let requests = match &mut *spawner {
        Some(requests) => requests,
        unstarted => {
            let (requests, queue) = mpsc::channel::<Request>();
            thread::Builder::new()
                .name("sfi-spawner".into())
                .spawn(|| {
                    // Children should not all share the core to which the first caller was pinned.
                    let cores = rustix::thread::sched_getaffinity(Some(rustix::process::getpid()));
                    let _ = cores.and_then(|cores| rustix::thread::sched_setaffinity(None, &cores));
                    for (mut command, reply) in queue {
                        let child = command.spawn();
                        drop(command); // It holds the child's end of the socket.
                        let _ = reply.send(child);
                    }
                })?;
            unstarted.insert(requests)
        }
    };
    let _ = requests.send((command, reply));
    drop(spawner);
    answer.recv().map_err(io::Error::other)?
}

/// A child process. Dropping it kills and reaps it.
pub(super) struct Process {
    child: process::Child,
    /// Set once it has been reaped.
    ended: Option<Option<ExitStatus>>,
}

impl Process {
    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// A descriptor that is readable once the process has ended, from Linux 5.3 on.
    pub(super) fn exit_notice(&self) -> Option<OwnedFd> {
        rustix::process::pidfd_open(self.pid(), PidfdFlags::empty()).ok()
    }

    /// The size of its address space, in bytes.
    pub(super) fn size(&self) -> io::Result<u64> {
        let sizes = fs::read_to_string(format!("/proc/{}/statm", self.id()))?;
        let pages = sizes.split(' ').next().unwrap_or_default().parse::<u64>();
        Ok(pages.map_err(io::Error::other)? * rustix::param::page_size() as u64)
    }

    /// Limits its address space, unless this process already has a lower limit.
    pub(super) fn limit_size(&self, bytes: u64) -> io::Result<()> {
        let inherited = rustix::process::getrlimit(Resource::As).current;
        let bytes = Some(bytes.min(inherited.unwrap_or(u64::MAX)));
        let limit = Rlimit {
            current: bytes,
            maximum: bytes,
        };
        rustix::process::prlimit(Some(self.pid()), Resource::As, limit)?;
        Ok(())
    }

    /// Kills the process and any that it started, and returns how it ended.
    pub(super) fn end(&mut self) -> Option<ExitStatus> {
        let status = self.ended.unwrap_or_else(|| self.kill());
        *self.ended.insert(status)
    }

    fn kill(&mut self) -> Option<ExitStatus> {
        // If the host reaps children by itself, the id may by now belong to a stranger.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        rustix::process::waitid(WaitId::Pid(self.pid()), peek).ok()?;
        let _ = self.child.kill();
        let _ = rustix::process::kill_process_group(self.pid(), Signal::KILL);
        self.child.wait().ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
