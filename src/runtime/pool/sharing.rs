//! Pools that other processes can use.
//!
//! A pool grows after it has been exported, so its descriptor cannot hold its memory. It is one end
//! of a socket instead. To import an allocation, a process sends its [`Ticket`] there, with a
//! socket for the answer, and a thread of the exporter sends a dma-buf for each piece under it.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::time::Duration;

use hsa_rs::{Mapping, Permission, Physical, Reservation};
use rustix::io::retry_on_intr;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketFlags, SocketType, sockopt,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{MemoryPool, PoolOptions};
use crate::abi::hipError_t;
use crate::lock::Mutex;
use crate::runtime::check;
use crate::runtime::memory::{self, Backing, Block, Origin, map};
use crate::runtime::{Device, Error, Result, bail, error};

/// An exporter that takes longer is stopped, or is no exporter.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) enum Link {
    Exported {
        served: Arc<OwnedFd>,
        given: OwnedFd,
    },
    Imported(OwnedFd),
}

impl Drop for Link {
    fn drop(&mut self) {
        // This ends the thread that serves it.
        if let Self::Exported { served, .. } = self {
            let _ = net::shutdown(served, Shutdown::Both);
        }
    }
}

/// What names an allocation to its exporter.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Ticket {
    address: u64,
    block: u64,
}

/// Goes with each piece of an answer. Offsets count from the start of the first piece.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Part {
    piece_len: usize,
    all_pieces_len: usize,
    offset: usize,
    len: usize,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    error!(
        hipErrorInvalidValue,
        "cannot reach the pool's other process: {cause}"
    )
}

fn socket_pair() -> Result<(OwnedFd, OwnedFd)> {
    let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
    net::socketpair(family, kind, SocketFlags::CLOEXEC, None)
        .map_err(|cause| error!(hipErrorOperatingSystem, "cannot make a socket: {cause}"))
}

fn send(socket: impl AsFd, message: &[u8], descriptor: BorrowedFd<'_>) -> Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, descriptors) = (SendAncillaryBuffer::new(&mut space), [descriptor]);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let message = [IoSlice::new(message)];
    retry_on_intr(|| net::sendmsg(&socket, &message, &mut control, SendFlags::NOSIGNAL))
        .map(drop)
        .map_err(failed)
}

/// The next message, or `None` for one that is malformed. It fails at the end.
fn receive<T: FromBytes + IntoBytes>(socket: impl AsFd) -> Result<Option<(T, OwnedFd)>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, mut message) = (RecvAncillaryBuffer::new(&mut space), T::new_zeroed());
    let bytes = &mut [IoSliceMut::new(message.as_mut_bytes())];
    let received =
        retry_on_intr(|| net::recvmsg(&socket, bytes, &mut control, RecvFlags::CMSG_CLOEXEC));
    let len = received.map_err(failed)?.bytes;
    if len == 0 {
        return Err(failed("it has gone, or has no such allocation"));
    }
    let descriptor = control.drain().find_map(|item| match item {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok(Some(message)
        .filter(|_| len == size_of::<T>())
        .zip(descriptor))
}

fn serve(socket: &OwnedFd, pool: &Weak<MemoryPool>) {
    while let Ok(request) = receive::<Ticket>(socket) {
        if let Some(((ticket, reply), pool)) = request.zip(pool.upgrade())
            && let Err(error) = answer(&pool, ticket, &reply)
        {
            let cause = error.cause().unwrap_or_default();
            tracing::warn!("another process could not import from a pool: {cause}");
        }
    }
}

fn answer(pool: &MemoryPool, ticket: Ticket, reply: &OwnedFd) -> Result<()> {
    let block = memory::require(ticket.address as usize)?;
    if block.id != ticket.block || block.pool != pool.handle() {
        bail!(hipErrorInvalidValue, "the allocation is not the pool's");
    }
    sockopt::set_socket_timeout(reply, sockopt::Timeout::Send, Some(PATIENCE)).map_err(failed)?;
    let range = block.base..block.base + block.len;
    let pieces = pool.state().store.pieces_under(range);
    let all_pieces_len = pieces.iter().map(|(range, _)| range.len()).sum();
    for (range, physical) in &pieces {
        let part = Part {
            piece_len: range.len(),
            all_pieces_len,
            offset: block.base.saturating_sub(pieces[0].0.start),
            len: block.len,
        };
        send(reply, part.as_bytes(), physical.export()?.as_fd())?;
    }
    Ok(())
}

fn check_virtual_memory(device: &Device) -> Result<()> {
    if !device.properties.virtual_memory {
        bail!(
            hipErrorNotSupported,
            "sharing a pool needs virtual memory, which this ROCr or driver does not have"
        );
    }
    Ok(())
}

fn duplicate(descriptor: BorrowedFd<'_>) -> Result<OwnedFd> {
    let copy = descriptor.try_clone_to_owned();
    copy.map_err(|cause| error!(hipErrorOperatingSystem, "cannot copy a descriptor: {cause}"))
}

/// A descriptor with which another process can import `pool`.
pub fn export(pool: &Arc<MemoryPool>) -> Result<OwnedFd> {
    if !pool.options.is_exportable {
        bail!(hipErrorInvalidValue, "the pool was not created for export");
    }
    check_virtual_memory(pool.device)?;
    if pool.link.get().is_none() {
        let (served, given) = socket_pair()?;
        let served = Arc::new(served);
        let (socket, weak) = (Arc::clone(&served), Arc::downgrade(pool));
        crate::runtime::workers::spawn(move || serve(&socket, &weak))?;
        let _ = pool.link.set(Link::Exported { served, given });
    }
    let (Link::Exported { given: socket, .. } | Link::Imported(socket)) = pool.link.wait();
    duplicate(socket.as_fd())
}

/// The pool of which another process has exported `descriptor`, for use on `device`.
pub fn import(device: &'static Device, descriptor: BorrowedFd<'_>) -> Result<Arc<MemoryPool>> {
    check_virtual_memory(device)?;
    if sockopt::socket_type(descriptor) != Ok(SocketType::SEQPACKET)
        || sockopt::socket_domain(descriptor) != Ok(AddressFamily::UNIX)
    {
        bail!(hipErrorInvalidValue, "the descriptor is not a pool's");
    }
    let link = Link::Imported(duplicate(descriptor)?);
    let pool = MemoryPool::create(device, PoolOptions::default())?;
    let _ = pool.link.set(link);
    Ok(pool)
}

/// Names the allocation that starts at `address` to the processes that import its pool.
pub fn ticket(address: usize) -> Result<Ticket> {
    let block = memory::require(address);
    let block = block.map_err(|error| error.with_code(hipError_t::hipErrorOutOfMemory))?;
    let pool = block.backing::<MemoryPool>();
    let Some(pool) = pool.filter(|pool| pool.options.is_exportable && block.base == address) else {
        bail!(
            hipErrorInvalidValue,
            "{address:#x} is not an allocation of a pool that was created for export"
        );
    };
    check_virtual_memory(pool.device)?;
    check::sharing(&block);
    Ok(Ticket {
        address: address as u64,
        block: block.id,
    })
}

/// An allocation of another process's pool.
struct Import {
    mappings: Vec<Mapping>,
    users: Mutex<Vec<&'static Device>>,
}

impl Backing for Import {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        let mut users = self.users.lock();
        if !users.contains(&device) {
            for mapping in &self.mappings {
                mapping.set_access(&[device.gpu.agent()], Permission::ReadWrite)?;
            }
            users.push(device);
        }
        Ok(true)
    }

    fn users(&self) -> Vec<&'static Device> {
        self.users.lock().clone()
    }
}

/// Maps the allocation that `ticket` names, and gives its address here.
pub fn redeem(pool: &MemoryPool, ticket: Ticket) -> Result<usize> {
    let Some(Link::Imported(socket)) = pool.link.get() else {
        bail!(hipErrorInvalidValue, "the pool was not imported");
    };
    let (ours, theirs) = socket_pair()?;
    sockopt::set_socket_timeout(&ours, sockopt::Timeout::Recv, Some(PATIENCE)).map_err(failed)?;
    send(socket, ticket.as_bytes(), theirs.as_fd())?;
    drop(theirs);
    let malformed = || failed("its answer is malformed");
    let next = || receive::<Part>(&ours)?.ok_or_else(malformed);
    let (whole, descriptor) = next()?;
    if whole.len == 0 || whole.offset.saturating_add(whole.len) > whole.all_pieces_len {
        return Err(malformed());
    }
    let addresses = Arc::new(Reservation::new(whole.all_pieces_len, 0, 0)?);
    let (mut mappings, mut mapped, mut first) = (Vec::new(), 0, Some((whole, descriptor)));
    while mapped < whole.all_pieces_len {
        let (Part { piece_len, .. }, descriptor) = first.take().map_or_else(next, Ok)?;
        if !(1..=whole.all_pieces_len - mapped).contains(&piece_len) {
            return Err(malformed());
        }
        let physical = Physical::import(descriptor.as_fd())?;
        mappings.push(addresses.map(addresses.address() + mapped, piece_len, &physical)?);
        mapped += piece_len;
    }
    let import = Import {
        mappings,
        users: Mutex::default(),
    };
    // Held until the block is in the map, where a later grant of access finds it.
    let state = pool.state();
    for user in state.store.users() {
        import.open_to(user)?;
    }
    let base = addresses.address() + whole.offset;
    let block = Block {
        pool: pool.handle(),
        ..Block::new(Origin::SharedPool, pool.device, base, whole.len)
    };
    map::insert(block, Some(Arc::new(import)));
    Ok(base)
}

impl MemoryPool {
    pub(super) fn is_imported(&self) -> bool {
        matches!(self.link.get(), Some(Link::Imported(_)))
    }

    pub(super) fn open_imports_to(&self, device: &'static Device) -> Result<()> {
        let is_own =
            |block: &Block| block.origin == Origin::SharedPool && block.pool == self.handle();
        for backing in map::select(is_own).iter().filter_map(map::backing) {
            backing.open_to(device)?;
        }
        Ok(())
    }
}
