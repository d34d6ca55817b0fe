//! The test program defines the interposed functions itself, so its own calls go through them.
//! Settings are read once, so each test runs again in a process of its own.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, RawFd};
use std::process::Command;
use std::{env, thread};

use super::state::Device;
use crate::os::Errno;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// Runs `body` in a process where `ROSEHIP_GPU` is `gpus`. In the parent, returns its stderr.
fn with_gpus(gpus: &str, body: fn()) -> Option<String> {
    const IN_CHILD: &str = "SOFTGPU_TEST_CHILD";
    if env::var_os(IN_CHILD).is_some() {
        body();
        return None;
    }
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env_clear()
        .envs([(IN_CHILD, "1"), ("ROSEHIP_GPU", gpus)])
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("ok. 1 passed"), "{stdout}");
    Some(String::from_utf8(output.stderr).unwrap())
}

fn kfd_version(descriptor: RawFd) -> Result<[u32; 2], Errno> {
    let mut version = [0_u32; 2];
    // SAFETY: the request writes two words.
    match unsafe { libc::ioctl(descriptor, 0x8008_4b01, version.as_mut_ptr()) } {
        0 => Ok(version),
        _ => Err(Errno::last()),
    }
}

#[test]
fn the_topology_can_be_listed_and_read_without_starting_the_device() {
    with_gpus("gfx90a,gfx90a", || {
        let entries = fs::read_dir(NODES).unwrap();
        let names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(names, ["0", "1", "2"]);
        assert_eq!(
            fs::read_to_string(format!("{NODES}/0/gpu_id")).unwrap(),
            "0\n"
        );
        let missing = File::open(format!("{NODES}/3/gpu_id"));
        assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
        assert!(
            fs::read_dir("/")
                .unwrap()
                .any(|entry| entry.unwrap().file_name() == "proc")
        );
        assert!(Device::current().is_none());
    });
}

#[test]
fn a_descriptor_is_the_device_only_while_it_refers_to_it() {
    with_gpus("gfx90a", || {
        let kfd = File::open("/dev/kfd").unwrap();
        let (number, copy) = (kfd.as_raw_fd(), kfd.try_clone().unwrap());
        Errno(libc::EDOM).set();
        assert_eq!(kfd_version(number), Ok([1, 17]));
        assert_eq!(Errno::last(), Errno(libc::EDOM));
        drop(kfd);
        let other = File::open("/dev/null").unwrap();
        assert_eq!(other.as_raw_fd(), number);
        assert_eq!(kfd_version(number), Err(Errno(libc::ENOTTY)));
        assert_eq!(kfd_version(copy.as_raw_fd()), Ok([1, 17]));
    });
}

#[test]
fn a_forked_child_gets_a_device_of_its_own() {
    with_gpus("gfx90a", || {
        let inherited = File::open("/dev/kfd").unwrap();
        let mut status = -1;
        // SAFETY: the child takes no lock that the test harness's thread could hold, and exits.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let own =
                    File::open("/dev/kfd").is_ok_and(|own| kfd_version(own.as_raw_fd()).is_ok());
                libc::_exit((!own || kfd_version(inherited.as_raw_fd()).is_ok()).into());
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
        assert!(kfd_version(inherited.as_raw_fd()).is_ok());
    });
}

#[test]
fn a_bad_setting_gives_one_line_and_no_device() {
    let stderr = with_gpus("gfx9000", || {
        for path in ["/dev/kfd", &format!("{NODES}/0/gpu_id"), "/dev/kfd"] {
            assert_eq!(File::open(path).unwrap_err().kind(), ErrorKind::NotFound);
        }
    });
    if let Some(stderr) = stderr {
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
        assert!(
            stderr.contains("ROSEHIP_GPU: unknown architecture \"gfx9000\""),
            "{stderr}"
        );
    }
}

#[test]
fn with_the_real_gpu_everything_passes_through() {
    with_gpus("real", || {
        // `stat` is not interposed, so it shows what this machine has.
        assert_eq!(fs::read_dir(NODES).is_ok(), fs::metadata(NODES).is_ok());
        drop(File::open("/dev/kfd"));
        assert!(Device::current().is_none());
    });
}
