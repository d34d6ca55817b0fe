//! Starting the runtime in a child process, and using each GPU once.
//!
//! The child asks the library itself, so the answer is the one that a program would get. It writes
//! a line of JSON for each step, among whatever the runtime and ROCr say.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use anyhow::{Context, Result, ensure};
use hsa_rs::{Agent, agent_info};
use rosehip_code_object::TargetId;
use serde::{Deserialize, Serialize};

/// No more of the child's output is read.
const MAX_OUTPUT_LEN: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Gpu {
    /// HIP's number for it.
    pub index: i32,
    pub target: String,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
enum Step {
    Rocr(Result<String, String>),
    /// With HIP's code for the first use of it.
    Gpu(Gpu, i32),
    Done,
}

pub enum End {
    Done,
    Died(ExitStatus),
    TimedOut,
}

/// What the child found.
pub struct Trial {
    /// ROCr's file, or why it was not loaded.
    pub rocr: Option<Result<String, String>>,
    pub working: Vec<Gpu>,
    /// Each with HIP's code, and the last thing that was said.
    pub failing: Vec<(Gpu, i32, String)>,
    /// What else the runtime and ROCr said.
    pub messages: Vec<String>,
    pub end: End,
}

impl Trial {
    /// Runs `command`, which calls [`try_runtime`], for at most `limit`.
    pub fn run(mut command: Command, limit: Duration) -> Result<Self> {
        let (output, input) = io::pipe()?;
        command.env("ROSEHIP_LOG", "warn").stdin(Stdio::null());
        command.stdout(input.try_clone()?).stderr(input);
        let mut child = command.spawn().context("cannot restart rosehip")?;
        // It holds the pipe open.
        drop(command);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(output.take(MAX_OUTPUT_LEN)).split(b'\n');
            let mut lines = lines.map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });

        let mut trial = Self {
            rocr: None,
            working: Vec::new(),
            failing: Vec::new(),
            messages: Vec::new(),
            end: End::TimedOut,
        };
        let deadline = Instant::now() + limit;
        while matches!(trial.end, End::TimedOut) && Instant::now() < deadline {
            match lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => trial.note(&String::from_utf8_lossy(&line)),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => match child.try_wait()? {
                    Some(status) => trial.end = End::Died(status),
                    None => thread::sleep(Duration::from_millis(5)),
                },
            }
        }
        child.kill()?;
        // A process that is stuck in the driver cannot be waited for.
        thread::spawn(move || child.wait());
        Ok(trial)
    }

    fn note(&mut self, line: &str) {
        match serde_json::from_str(line) {
            Ok(Step::Rocr(rocr)) => self.rocr = Some(rocr),
            Ok(Step::Gpu(gpu, 0)) => self.working.push(gpu),
            Ok(Step::Gpu(gpu, code)) => {
                let cause = self.messages.pop().unwrap_or_default();
                self.failing.push((gpu, code, cause));
            }
            Ok(Step::Done) => self.end = End::Done,
            Err(_) if line.trim().is_empty() => {}
            Err(_) => {
                // The log of a failed call names the call and its code before the cause.
                let text = line.strip_prefix("rosehip: ").unwrap_or(line);
                let cause = text.split_once("): hipError");
                let cause = cause.and_then(|(_, rest)| Some(rest.split_once(": ")?.1));
                self.messages.push(cause.unwrap_or(text).to_owned());
            }
        }
    }
}

/// The child's part.
pub fn try_runtime(library: &Path) -> Result<ExitCode> {
    let tell = |step: Step| -> Result<()> {
        let line = format!("\n{}\n", serde_json::to_string(&step)?);
        Ok(io::stdout().write_all(line.as_bytes())?)
    };
    let rocr = hsa_rs::Runtime::load().map(|path| path.display().to_string());
    let is_loaded = rocr.is_ok();
    tell(Step::Rocr(rocr.map_err(|error| error.to_string())))?;
    if is_loaded {
        let hip = Hip::open(library)?;
        for index in 0..hip.device_count() {
            let agent = agent_at(&hip.pci_address(index))?;
            let gpu = Gpu {
                index,
                target: TargetId::from_isa_name(&agent.isa_name()?)?.to_string(),
                name: agent.product_name()?,
            };
            tell(Step::Gpu(gpu, hip.fill_memory(index)))?;
        }
    }
    tell(Step::Done)?;
    Ok(ExitCode::SUCCESS)
}

/// ROCr's GPU with this PCI address. Partitions share an address, and also an architecture.
fn agent_at(address: &str) -> Result<Agent> {
    let is_there = |agent: &Agent| {
        let domain = agent.get(agent_info::PCI_DOMAIN).unwrap_or(0);
        agent.get(agent_info::PCI_LOCATION).is_ok_and(|location| {
            let (bus, device) = (location >> 8 & 0xff, location >> 3 & 0x1f);
            address.starts_with(&format!("{domain:04x}:{bus:02x}:{device:02x}"))
        })
    };
    let agents = hsa_rs::Runtime::start()?.agents()?;
    let agent = agents.into_iter().filter(|one| one.is_gpu()).find(is_there);
    agent.with_context(|| format!("ROCr has no GPU at {address}"))
}

/// The calls of a HIP library that are the same in every ABI.
struct Hip {
    get_device_count: unsafe extern "C" fn(*mut c_int) -> c_int,
    get_pci_bus_id: unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int,
    set_device: unsafe extern "C" fn(c_int) -> c_int,
    malloc: unsafe extern "C" fn(*mut *mut c_void, usize) -> c_int,
    memset: unsafe extern "C" fn(*mut c_void, c_int, usize) -> c_int,
    synchronize: unsafe extern "C" fn() -> c_int,
}

/// # Safety
/// `library` must be open, and `F` a pointer to a function with the signature of `name`.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Result<F> {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        ensure!(!address.is_null(), "the HIP library has no {name:?}");
        Ok(mem::transmute_copy(&address))
    }
}

impl Hip {
    fn open(path: &Path) -> Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `path` is a C string, `dlerror` gives one after a failure, and the signatures are
        // those of HIP's headers.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            ensure!(
                !library.is_null(),
                "{}",
                CStr::from_ptr(libc::dlerror()).to_string_lossy()
            );
            Ok(Self {
                get_device_count: function(library, c"hipGetDeviceCount")?,
                get_pci_bus_id: function(library, c"hipDeviceGetPCIBusId")?,
                set_device: function(library, c"hipSetDevice")?,
                malloc: function(library, c"hipMalloc")?,
                memset: function(library, c"hipMemset")?,
                synchronize: function(library, c"hipDeviceSynchronize")?,
            })
        }
    }

    /// A failure gives 0, and is logged.
    fn device_count(&self) -> i32 {
        let mut count = 0;
        // SAFETY: it writes one `int`.
        unsafe { (self.get_device_count)(&raw mut count) };
        count
    }

    fn pci_address(&self, index: i32) -> String {
        let mut text = [0u8; 32];
        // SAFETY: it writes no more than the length that it is given.
        unsafe { (self.get_pci_bus_id)(text.as_mut_ptr().cast(), text.len() as c_int, index) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
        text.to_string_lossy().into_owned()
    }

    /// Runs one of the runtime's own kernels, and gives the first code other than success.
    fn fill_memory(&self, index: i32) -> i32 {
        const LEN: usize = 4096;
        let check = |code| if code == 0 { Ok(()) } else { Err(code) };
        let mut memory = ptr::null_mut();
        // SAFETY: the fill covers what was allocated.
        let result = unsafe {
            check((self.set_device)(index))
                .and_then(|()| check((self.malloc)(&raw mut memory, LEN)))
                .and_then(|()| check((self.memset)(memory, 1, LEN)))
                .and_then(|()| check((self.synchronize)()))
        };
        result.err().unwrap_or(0)
    }
}
