//! AMD's code object manager, which holds clang and lld. Versions 2 and 3 number things differently.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;
use std::sync::OnceLock;

use super::{c_text, functions};
use crate::abi;
use crate::lock::Mutex;
use crate::runtime::{Result, bail, error};

/// Data, sets of data and the settings of an action are all one opaque word.
type Handle = u64;
type Status = c_int;

functions!(Api {
    fn amd_comgr_get_version(*mut usize, *mut usize);
    fn amd_comgr_create_data(Kind, *mut Handle) -> Status;
    fn amd_comgr_release_data(Handle) -> Status;
    fn amd_comgr_set_data(Handle, usize, *const u8) -> Status;
    fn amd_comgr_set_data_name(Handle, *const c_char) -> Status;
    fn amd_comgr_get_data(Handle, *mut usize, *mut u8) -> Status;
    fn amd_comgr_create_data_set(*mut Handle) -> Status;
    fn amd_comgr_destroy_data_set(Handle) -> Status;
    fn amd_comgr_data_set_add(Handle, Handle) -> Status;
    fn amd_comgr_action_data_count(Handle, Kind, *mut usize) -> Status;
    fn amd_comgr_action_data_get_data(Handle, Kind, usize, *mut Handle) -> Status;
    fn amd_comgr_create_action_info(*mut Handle) -> Status;
    fn amd_comgr_destroy_action_info(Handle) -> Status;
    fn amd_comgr_action_info_set_isa_name(Handle, *const c_char) -> Status;
    fn amd_comgr_action_info_set_language(Handle, c_int) -> Status;
    fn amd_comgr_action_info_set_option_list(Handle, *const *const c_char, usize) -> Status;
    fn amd_comgr_action_info_set_logging(Handle, bool) -> Status;
    fn amd_comgr_do_action(c_int, Handle, Handle, Handle) -> Status;
});

functions!(LaterApi {
    fn amd_comgr_action_info_set_device_lib_linking(Handle, bool) -> Status;
});

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Kind {
    Source = 1,
    Include = 2,
    Log = 5,
    Bitcode = 6,
    Relocatable = 7,
    Executable = 8,
    Spirv = 0x15,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// HIP source to bitcode, with what it needs of the device libraries unless comgr is early.
    Compile,
    /// One run of clang over HIP source, which gives whatever the options ask for.
    Preprocess,
    TranslateSpirv,
    LinkBitcode,
    /// Adds all device libraries, for an early comgr. The options choose their variants.
    LinkLibraries,
    /// Bitcode to a relocatable object. That of SPIR-V still lacks the device libraries.
    Generate {
        with_libraries: bool,
    },
    LinkObjects,
}

pub struct Input<'a> {
    pub kind: Kind,
    /// comgr may make a file of this name in its temporary folder.
    pub name: &'a CStr,
    pub bytes: &'a [u8],
}

pub struct Comgr {
    api: Api,
    later: Option<LaterApi>,
    major: usize,
    /// Whether this is older than 2.6, and so leaves the device libraries to a step of their own.
    pub is_early: bool,
    /// LLVM's options are global, and early versions do not guard them.
    busy: Mutex<()>,
}

/// A handle and the function that releases it.
struct Owned(Handle, unsafe extern "C" fn(Handle) -> Status);

impl Owned {
    fn new(
        release: unsafe extern "C" fn(Handle) -> Status,
        create: impl FnOnce(*mut Handle) -> Status,
    ) -> Result<Self> {
        let mut handle = 0;
        check(create(&raw mut handle)).map(|()| Self(handle, release))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and this is its only owner.
        unsafe { self.1(self.0) };
    }
}

fn check(status: Status) -> Result<()> {
    match status {
        0 => Ok(()),
        3 => bail!(hipErrorOutOfMemory, "comgr is out of resources"),
        _ => bail!(hipErrorUnknown, "comgr failed with status {status}"),
    }
}

impl Comgr {
    /// Opens comgr on first use.
    pub fn get() -> Result<&'static Self> {
        static COMGR: OnceLock<std::result::Result<Comgr, String>> = OnceLock::new();
        COMGR.get_or_init(Self::open).as_ref().map_err(|reason| {
            error!(
                hipErrorSharedObjectInitFailed,
                "there is no compiler: {reason}. Install comgr (libamd-comgr2 or libamd-comgr3 on \
                 Debian), or set ROCM_PATH to where it is"
            )
        })
    }

    fn open() -> std::result::Result<Self, String> {
        let library = hsa_rs::open_companion(abi::comgr_names())?;
        let api = Api::bind(&library)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to live variables.
        unsafe { (api.amd_comgr_get_version)(&raw mut major, &raw mut minor) };
        let path = library.path();
        if !matches!(major, 2 | 3) {
            return Err(format!("{} is version {major}, not 2 or 3", path.display()));
        }
        tracing::info!("using comgr {major}.{minor} from {}", path.display());
        Ok(Self {
            api,
            later: LaterApi::bind(&library).ok(),
            major,
            is_early: (major, minor) < (2, 6),
            busy: Mutex::new(()),
        })
    }

    /// The action's number, the kind of its result, and what it does, in words.
    fn describe(&self, action: Action) -> (c_int, Kind, &'static str) {
        let (in_2, in_3, result, what) = match action {
            Action::Compile if self.is_early => (2, 2, Kind::Bitcode, "compile the source"),
            Action::Compile => (0xf, 0xc, Kind::Bitcode, "compile the source"),
            Action::Preprocess => (0, 0, Kind::Source, "read the source"),
            Action::TranslateSpirv => (0x13, 0x13, Kind::Bitcode, "translate SPIR-V"),
            Action::LinkBitcode | Action::LinkLibraries => {
                (4, 3, Kind::Bitcode, "link the bitcode")
            }
            Action::Generate { .. } => (6, 4, Kind::Relocatable, "generate machine code"),
            Action::LinkObjects => (9, 7, Kind::Executable, "link the machine code"),
        };
        (if self.major == 2 { in_2 } else { in_3 }, result, what)
    }

    /// Runs one action, and adds what it says to `log` whether it fails or not.
    pub fn run(
        &self,
        action: Action,
        architecture: &str,
        options: &[CString],
        inputs: &[Input<'_>],
        log: &mut Vec<u8>,
    ) -> Result<Vec<u8>> {
        let _busy = self.busy.lock();
        let (number, kind, what) = self.describe(action);
        let mut settings = self.settings(action, architecture, options)?;
        let (mut given, results) = (self.set_of(inputs)?, self.set_of(&[])?);
        let act = |number, settings: &Owned, given: &Owned, results: &Owned| {
            // SAFETY: the three handles are live.
            unsafe { (self.api.amd_comgr_do_action)(number, settings.0, given.0, results.0) }
        };
        if action == Action::LinkLibraries {
            const ADD_DEVICE_LIBRARIES: c_int = 3;
            let all = self.set_of(&[])?;
            check(act(ADD_DEVICE_LIBRARIES, &settings, &given, &all))?;
            (given, settings) = (all, self.settings(action, architecture, &[])?);
        }
        let status = act(number, &settings, &given, &results);
        let said = self.first_of(&results, Kind::Log)?.unwrap_or_default();
        log.extend(said.into_iter().filter(|&byte| byte != 0));
        match self.first_of(&results, kind)? {
            Some(result) if status == 0 => Ok(result),
            _ => bail!(hipErrorInvalidSource, "comgr could not {what}"),
        }
    }

    pub fn check_architecture(&self, architecture: &str) -> Result<()> {
        self.settings(Action::LinkObjects, architecture, &[])
            .map(drop)
    }

    fn settings(&self, action: Action, architecture: &str, options: &[CString]) -> Result<Owned> {
        let api = &self.api;
        let isa = c_text(format!("amdgcn-amd-amdhsa--{architecture}"));
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the handle is live, and comgr copies the strings.
        unsafe {
            let settings = Owned::new(api.amd_comgr_destroy_action_info, |handle| {
                (api.amd_comgr_create_action_info)(handle)
            })?;
            if (api.amd_comgr_action_info_set_isa_name)(settings.0, isa.as_ptr()) != 0 {
                bail!(
                    hipErrorInvalidSource,
                    "the compiler does not know the architecture {architecture:?}"
                );
            }
            match (action, &self.later) {
                (Action::Compile | Action::Preprocess | Action::LinkLibraries, _) => {
                    let hip = if self.major == 2 { 4 } else { 3 };
                    check((api.amd_comgr_action_info_set_language)(settings.0, hip))?;
                }
                (Action::Generate { with_libraries }, Some(later)) if with_libraries => {
                    let set = later.amd_comgr_action_info_set_device_lib_linking;
                    check(set(settings.0, true))?;
                }
                _ => {}
            }
            let set_options = api.amd_comgr_action_info_set_option_list;
            check(set_options(settings.0, options.as_ptr(), options.len()))?;
            check((api.amd_comgr_action_info_set_logging)(settings.0, true))?;
            Ok(settings)
        }
    }

    fn set_of(&self, inputs: &[Input<'_>]) -> Result<Owned> {
        let api = &self.api;
        // SAFETY: the handles are live, comgr copies names and bytes, and a set holds its data.
        unsafe {
            let set = Owned::new(api.amd_comgr_destroy_data_set, |handle| {
                (api.amd_comgr_create_data_set)(handle)
            })?;
            for Input { kind, name, bytes } in inputs {
                let data = Owned::new(api.amd_comgr_release_data, |handle| {
                    (api.amd_comgr_create_data)(*kind, handle)
                })?;
                check((api.amd_comgr_set_data)(
                    data.0,
                    bytes.len(),
                    bytes.as_ptr(),
                ))?;
                check((api.amd_comgr_set_data_name)(data.0, name.as_ptr()))?;
                check((api.amd_comgr_data_set_add)(set.0, data.0))?;
            }
            Ok(set)
        }
    }

    fn first_of(&self, set: &Owned, kind: Kind) -> Result<Option<Vec<u8>>> {
        let api = &self.api;
        let (mut count, mut len) = (0, 0);
        // SAFETY: the handles are live, and `bytes` has the length that comgr is told.
        unsafe {
            check((api.amd_comgr_action_data_count)(
                set.0,
                kind,
                &raw mut count,
            ))?;
            if count == 0 {
                return Ok(None);
            }
            let data = Owned::new(api.amd_comgr_release_data, |handle| {
                (api.amd_comgr_action_data_get_data)(set.0, kind, 0, handle)
            })?;
            let get = api.amd_comgr_get_data;
            // An empty log has no data to get.
            if get(data.0, &raw mut len, ptr::null_mut()) != 0 || len == 0 {
                return Ok(None);
            }
            let mut bytes = vec![0; len];
            check(get(data.0, &raw mut len, bytes.as_mut_ptr()))?;
            Ok(Some(bytes))
        }
    }
}
