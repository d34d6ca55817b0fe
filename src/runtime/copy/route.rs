//! Which GPU does a direct copy or a fill, and whether with a kernel or a copy engine. The
//! thresholds are those of AMD's library.

use hsa_rs::{CopyEnd, Rectangle, Surface};

use super::{CopyJob, End, FillJob};
use crate::queue::{Mark, Sequence};
use crate::runtime::memory::Region;
use crate::runtime::transfer::Transfer;
use crate::runtime::{Device, Result, image};

/// Up to here, a kernel copies between host and device.
pub(super) const LARGEST_KERNEL_COPY: usize = 16 << 10;
/// Up to here, a kernel copies one row between peers.
const LARGEST_KERNEL_PEER_COPY: usize = 1 << 20;

impl CopyJob {
    /// The device that does this for a stream of `device`: that one, unless only others own an end.
    fn worker(&self, device: &'static Device) -> &'static Device {
        match (self.to.device(), self.from.device()) {
            (Some(to), Some(_)) if to == device => device,
            (to, from) => from.or(to).unwrap_or(device),
        }
    }

    fn suits_engine(&self, device: &'static Device) -> bool {
        let (bytes, is_foreign) = (self.extent.bytes(), self.worker(device) != device);
        match (self.to.device(), self.from.device()) {
            (None, None) => false,
            (Some(to), Some(from)) if to == from => self.prefers_engine,
            (Some(_), Some(_)) => {
                self.extent.is_one_row()
                    && (bytes > LARGEST_KERNEL_PEER_COPY || is_foreign || self.prefers_engine)
            }
            _ => bytes > LARGEST_KERNEL_COPY || is_foreign,
        }
    }

    /// The one launch on `device` that does this, if there is such a one.
    pub(in crate::runtime) fn as_launch(
        &self,
        device: &'static Device,
    ) -> Option<Transfer<'static>> {
        // An array is looked up each time, so that a graph notices when it has been freed.
        if self.array_device().is_some() {
            return None;
        }
        let job = self.joined();
        let is_launch = job.is_direct && job.worker(device) == device && !job.suits_engine(device);
        is_launch.then(|| Transfer::copy(&job))
    }

    /// Adds this direct copy to the work of a stream of `device`.
    pub(in crate::runtime) fn encode(
        &self,
        device: &'static Device,
        sequence: &mut Sequence,
    ) -> Result<()> {
        if let Some(owner) = self.array_device() {
            return run_on(owner, device, sequence, |sequence| {
                image::with_dispatch(self, owner, |dispatch| Ok(sequence.dispatch(dispatch)?))
            });
        }
        let job = self.joined();
        let worker = job.worker(device);
        if job.suits_engine(device) {
            // Within a device, ROCr would give a row to a kernel of its own.
            if job.extent.is_one_row() && job.to.place != job.from.place {
                let [to, from] = [job.to, job.from].map(|end| end.region(job.extent.width));
                return send_row(to, from, from.device.unwrap_or(worker), sequence);
            }
            // ROCr refuses where the GPU has no such engine, or the user has switched them off.
            if job.send_rectangle(worker, sequence).is_some() {
                return Ok(());
            }
        }
        launch(Transfer::copy(&job), worker, device, sequence)
    }

    fn send_rectangle(&self, owner: &'static Device, sequence: &mut Sequence) -> Option<()> {
        let surface = |end: End| Surface {
            address: end.gpu_address,
            row_pitch: end.pitches.row,
            slice_pitch: end.pitches.slice,
            is_on_device: end.is_on_device(),
        };
        let size = [self.extent.width, self.extent.height, self.extent.depth];
        let rectangle = Rectangle::new(surface(self.to), surface(self.from), size)?;
        let [to, from] = [self.to, self.from].map(|end| !end.is_on_device());
        owner.gpu.check_room_for_engine(to, from).ok()?;
        // SAFETY: as for a row.
        let sent = sequence.copy(&owner.gpu, self.extent.bytes(), |after, done| unsafe {
            rectangle.copy_async(owner.gpu.agent(), after, done)
        });
        sent.ok()
    }
}

impl FillJob {
    /// The one launch on `device` that does this, unless the memory is another device's.
    pub(in crate::runtime) fn as_launch(&self, device: &Device) -> Option<Transfer<'static>> {
        let is_own = self.to.device().is_none_or(|owner| owner == device);
        is_own.then(|| Transfer::fill(&self.joined()))
    }

    /// Adds this fill to the work of a stream of `device`.
    pub(in crate::runtime) fn encode(
        &self,
        device: &'static Device,
        sequence: &mut Sequence,
    ) -> Result<()> {
        let worker = self.to.device().unwrap_or(device);
        launch(Transfer::fill(&self.joined()), worker, device, sequence)
    }
}

/// Has an engine of `owner` copy between two places, which are not on the same device.
#[inline(always)]
pub(super) fn send_row(
    to: Region,
    from: Region,
    owner: &'static Device,
    sequence: &mut Sequence,
) -> Result<()> {
    (owner.gpu).check_room_for_engine(to.device.is_none(), from.device.is_none())?;
    let end = |end: Region| CopyEnd {
        address: end.address,
        agent: end.device.map_or(owner.cpu, |device| device.gpu.agent()),
    };
    let (to, from, len) = (end(to), end(from), to.len);
    // SAFETY: the ends are mapped, and freeing them waits for the device first. The sequence keeps
    // the signals.
    Ok(sequence.copy(&owner.gpu, len, |after, done| unsafe {
        hsa_rs::copy_async(to, from, len, after, done)
    })?)
}

/// Runs `transfer` on `worker`, in the order of a `sequence` of `device`.
fn launch(
    transfer: Transfer<'_>,
    worker: &'static Device,
    device: &Device,
    sequence: &mut Sequence,
) -> Result<()> {
    run_on(worker, device, sequence, |sequence| {
        transfer.send(worker, sequence)
    })
}

/// Has `send` add work for `worker`, in the order of a `sequence` of `device`.
fn run_on(
    worker: &'static Device,
    device: &Device,
    sequence: &mut Sequence,
    send: impl FnOnce(&mut Sequence) -> Result<()>,
) -> Result<()> {
    if worker == device {
        return send(sequence);
    }
    let follow = |later: &mut Sequence, earlier: &mut Sequence| {
        let work = earlier.completion(Mark::PLAIN)?;
        work.map_or(Ok(()), |work| later.wait_for(work))
    };
    let mut theirs = Sequence::new(&worker.gpu, hsa_rs::Priority::Normal);
    follow(&mut theirs, sequence)?;
    send(&mut theirs)?;
    Ok(follow(sequence, &mut theirs)?)
}
