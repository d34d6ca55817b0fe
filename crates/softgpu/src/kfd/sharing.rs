//! The ioctls that import memory.

use std::os::fd::RawFd;
use std::sync::Arc;

use super::{Driver, args};
use crate::memory::{Buffer, Flags, Metadata};
use crate::model::gpu_id;
use crate::os::{self, Errno};

/// After two words of flags come a length and up to 256 bytes of the runtime's.
fn runtime_bytes(metadata: &Metadata) -> &[u8] {
    let length = u32::from_ne_bytes(std::array::from_fn(|index| metadata[16 + index]));
    &metadata[20..][..length.min(256) as usize]
}

impl Driver {
    fn open_dmabuf(&self, descriptor: RawFd) -> Result<Arc<Buffer>, Errno> {
        os::with_file(descriptor, |dmabuf| self.machine.memory.open_dmabuf(dmabuf))
    }

    fn attach(&self, gpu_id: u32, address: u64, buffer: Arc<Buffer>) -> Result<u64, Errno> {
        let (gpu, size) = (self.machine.gpu(gpu_id)?.index, buffer.size);
        let handle = self.machine.memory.attach(gpu, address, buffer)?;
        if address != 0 {
            self.machine.repurpose(address, size);
        }
        Ok(handle)
    }

    pub(super) fn dmabuf_info(
        &self,
        room: &mut [u8],
        args: &mut args::DmabufInfo,
    ) -> Result<(), Errno> {
        let buffer = self.open_dmabuf(args.descriptor)?;
        args.size = buffer.size;
        args.gpu_id = gpu_id(buffer.gpu);
        args.flags = (buffer.flags & (Flags::VRAM | Flags::GTT | Flags::HOST_VISIBLE)).bits();
        let metadata = buffer.metadata()?;
        let bytes = runtime_bytes(&metadata);
        args.metadata_size = bytes.len() as u32;
        if args.metadata != 0 {
            room.get_mut(..bytes.len())
                .ok_or(Errno::INVALID)?
                .copy_from_slice(bytes);
        }
        Ok(())
    }

    pub(super) fn import_dmabuf(&self, args: &mut args::ImportDmabuf) -> Result<(), Errno> {
        let buffer = self.open_dmabuf(args.descriptor)?;
        args.handle = self.attach(args.gpu_id, args.address, buffer)?;
        Ok(())
    }

    pub(super) fn import_ipc(&self, args: &mut args::IpcImport) -> Result<(), Errno> {
        let buffer = self.machine.memory.open_ipc(args.shared)?;
        (args.mmap_offset, args.flags) = (buffer.extent()?.offset(), buffer.runtime_flags()?);
        args.handle = self.attach(args.gpu_id, args.address, buffer)?;
        Ok(())
    }
}
