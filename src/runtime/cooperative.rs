//! Launches whose workgroups all run at once and wait for each other, on one device or several.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use hsa_rs::Allocation;
use zerocopy::IntoBytes;

use super::code::Code;
use super::memory::budget::make_room_for_scratch;
use super::{Command, Device, Error, Kernel, Launch, Result, Runtime, Stream, bail};
use crate::abi::Release;
use crate::kernels;
use crate::lock::{Mutex, rank};
use crate::queue::health::{self, Failure, FailureKind};
use crate::queue::{Arguments, Dispatch, GridPlace, Mark, Sequence, Shape};

impl Device {
    /// The kernel that sets up the GWS barrier, on a GPU whose kernels meet at one.
    fn gws_kernel(&'static self) -> Result<Option<&'static Kernel>> {
        if let Some(kernel) = self.gws_kernel.get() {
            return Ok(kernel.as_deref());
        }
        let kernel = kernels::gws_image_for(&self.properties.target)
            .map(|image| Code::load_from(self, image)?.kernel(b"rosehip_set_up_gws"))
            .transpose()?;
        Ok(self.gws_kernel.get_or_init(|| kernel).as_deref())
    }
}

impl Launch<'_> {
    /// Succeeds if the device can run all its blocks at once.
    pub(super) fn check_cooperative(&self) -> Result<()> {
        let (kernel, shape) = (&**self.kernel, &self.shape);
        if !kernel.device().properties.cooperative {
            bail!(
                hipErrorLaunchFailure,
                "device {} has no cooperative queue",
                kernel.device().index()
            );
        }
        let most = kernel
            .occupancy()
            .blocks(shape.group_size(), shape.dynamic_lds as usize);
        if shape.block_count() > most.into() {
            bail!(
                hipErrorCooperativeLaunchTooLarge,
                "the device holds {most} such blocks of {kernel} at once, not {}",
                shape.block_count()
            );
        }
        Ok(())
    }

    /// Checks that it can be cooperative, and gets the device ready for that.
    pub fn make_cooperative(&mut self, place: GridPlace) -> Result<()> {
        self.check_cooperative()?;
        let device = self.kernel.device();
        device.gpu.open_cooperative_queue()?;
        device.gws_kernel()?;
        self.cooperative = Some(Box::new(place));
        Ok(())
    }
}

#[inline(never)]
pub(super) fn encode(
    device: &'static Device,
    sequence: &mut Sequence,
    kernel: &Dispatch<'_>,
    place: &GridPlace,
) -> Result<()> {
    let others = kernel.shape.block_count() as u32 - 1;
    let set_up = device.gws_kernel()?.map(|set_up| Dispatch {
        kernel: &set_up.layout,
        shape: Shape {
            grid: [1; 3],
            group: [1; 3],
            dynamic_lds: 0,
        },
        stack_limit: 0,
        label: 0,
        arguments: Arguments::packed(others.as_bytes()),
    });
    let place = (place.count > 0 || !Release::current().is_early_5()).then_some(*place);
    Ok(sequence.dispatch_cooperatively(set_up.as_ref(), kernel, place)?)
}

/// For each set of devices, the word at which its grids meet. A meeting leaves it ready for the next.
///
/// The lock also gives all cooperative queues such launches in one order, so that none waits for a
/// grid that is stuck behind another.
static MEETINGS: Mutex<BTreeMap<Vec<usize>, Allocation>, rank::SetUp> = Mutex::new(BTreeMap::new());

/// Submits cooperative launches, each for another device, as one multi-grid group.
pub fn launch_together(runtime: &Runtime, launches: &[(Arc<Stream>, Launch<'_>)]) -> Result<()> {
    let Some((first, _)) = launches.first() else {
        return Ok(());
    };
    // A grid that is held back on the host would keep the others spinning, and lose its turn.
    for (stream, launch) in launches {
        // So would one that waits for memory.
        make_room_for_scratch(stream.device(), launch.scratch_bytes());
        let point = stream.lock_for_work()?.point(Mark::PLAIN)?;
        point.wait_until_sent(stream.device().wait_mode())?;
    }
    let mut devices: Vec<_> = launches
        .iter()
        .map(|(stream, _)| stream.device().index())
        .collect();
    devices.sort_unstable();
    let mut meetings = MEETINGS.lock();
    let meeting = match meetings.entry(devices) {
        Entry::Occupied(known) => known.get().address(),
        Entry::Vacant(new) => new.insert(new_meeting(runtime, first.device())?).address(),
    };
    let items_of =
        |launch: &Launch<'_>| launch.shape.block_count() * u64::from(launch.shape.group_size());
    let mut place = GridPlace {
        meeting: meeting as u64,
        count: launches.len() as u32,
        items: launches.iter().map(|(_, launch)| items_of(launch)).sum(),
        ..GridPlace::default()
    };
    for (stream, launch) in launches {
        let sent = stream.submit_unserialized(&Command::Launch(Launch {
            cooperative: Some(Box::new(place)),
            ..launch.clone()
        }));
        sent.or_else(|error| match place.index {
            0 => Err(error),
            _ => strand_grids(stream.device(), &error),
        })?;
        place.index += 1;
        place.items_before += items_of(launch);
    }
    drop(meetings);
    launches.iter().try_for_each(|(stream, _)| {
        stream.serialized(stream.device().serializes.kernels, || Ok(()))
    })
}

/// Grids that have gone out cannot be called back, and would wait for the missing one for good.
fn strand_grids(device: &Device, error: &Error) -> Result<()> {
    let (index, cause) = (device.index(), error.cause().unwrap_or_default());
    health::fail(Failure {
        kind: FailureKind::OutOfResources,
        message: format!("other grids wait for one that device {index} could not get: {cause}"),
    });
    Ok(health::check()?)
}

fn new_meeting(runtime: &Runtime, device: &Device) -> Result<Allocation> {
    let word = device.pools.host_coherent.allocate(size_of::<u64>())?;
    word.allow_access(&runtime.agents)?;
    // SAFETY: the memory is the host's, aligned to a page, and not yet in use.
    unsafe { (word.address() as *mut u64).write(0) };
    Ok(word)
}
