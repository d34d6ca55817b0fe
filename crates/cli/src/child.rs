//! Running the program as a child, for a command that has work left when it has ended.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::ptr;
use std::time::Duration;

use libc::{c_int, sigset_t};

/// What would end us, and is meant for the program.
const PASSED_ON: [c_int; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

pub struct Program(Child);

impl Program {
    /// From here on, the signals that are meant for the program do not end this process, which must
    /// have no other thread. The program does not outlive it.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut inherited = MaybeUninit::uninit();
        // SAFETY: the first call fills in `inherited`. The child makes only system calls.
        unsafe {
            libc::sigprocmask(libc::SIG_BLOCK, &awaited(), inherited.as_mut_ptr());
            let inherited = inherited.assume_init();
            // If it is ignored, a child leaves no status.
            let on_child = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGCHLD, on_child);
                libc::sigprocmask(libc::SIG_SETMASK, &inherited, ptr::null_mut());
                Ok(())
            });
        }
        command.spawn().map(Self)
    }

    /// Waits for its end, and calls `meanwhile` about once in each `period`.
    pub fn wait(mut self, period: Duration, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.0.try_wait()? {
                return Ok(status);
            }
            match next_signal(period) {
                None => meanwhile(),
                Some(signal) if reaches_the_program(&signal) => {}
                Some(signal) if signal.si_signo == libc::SIGCHLD => {}
                Some(signal) => {
                    // SAFETY: the id is the child's until it has been waited for.
                    unsafe { libc::kill(self.0.id().cast_signed(), signal.si_signo) };
                }
            }
        }
    }
}

/// What the terminal sends goes to a whole group, but for a hang-up, which only the session's leader gets.
fn reaches_the_program(signal: &libc::siginfo_t) -> bool {
    // SAFETY: neither call has preconditions.
    let leads_session = || unsafe { libc::getsid(0) == libc::getpid() };
    signal.si_code == libc::SI_KERNEL && !(signal.si_signo == libc::SIGHUP && leads_session())
}

/// The number that a shell would give for it.
pub fn shell_status(status: ExitStatus) -> u8 {
    let of_signal = status.signal().map(|signal| 128 + signal);
    status.code().or(of_signal).unwrap_or(1) as u8
}

fn awaited() -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` fills in the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in PASSED_ON.into_iter().chain([libc::SIGCHLD]) {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

fn next_signal(patience: Duration) -> Option<libc::siginfo_t> {
    let timeout = libc::timespec {
        tv_sec: patience.as_secs().cast_signed(),
        tv_nsec: patience.subsec_nanos().into(),
    };
    let mut signal = MaybeUninit::uninit();
    // SAFETY: the call fills in `signal` if it succeeds.
    unsafe {
        (libc::sigtimedwait(&awaited(), signal.as_mut_ptr(), &timeout) > 0)
            .then(|| signal.assume_init())
    }
}
