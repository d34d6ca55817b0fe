//! The program's reserved addresses, the physical memory mapped there, and who may use it.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use hsa_rs::{Agent, Permission, Reservation};
use smallvec::SmallVec;

use super::physical::Hold;
use super::{Backing, Block, Origin, find, map};
use crate::abi::rules;
use crate::lock::{Mutex, rank};
use crate::runtime::{Device, Result, Runtime, bail, error};

/// By address. It is held while a mapping comes or goes, and never while waiting for a GPU.
static RESERVED: Mutex<BTreeMap<usize, Arc<Reservation>>, rank::Addresses> =
    Mutex::new(BTreeMap::new());

/// Who can be given access.
#[derive(Clone, Copy, PartialEq)]
pub enum Accessor {
    Device(&'static Device),
    Host,
}

/// The backing of a block of [`Origin::Mapped`].
struct Mapped {
    mapping: hsa_rs::Mapping,
    access: Mutex<SmallVec<[Access; 2]>>,
    /// Dropped last, so that the memory is charged for until it is unmapped.
    hold: Hold,
}

/// An agent that ROCr has been told about.
#[derive(Clone, Copy)]
struct Access {
    agent: Agent,
    /// What the program gave it.
    granted: Permission,
    /// What ROCr was told, which is more for a GPU that copies on behalf of others.
    opened: Permission,
}

impl Mapped {
    fn agent(&self, accessor: Accessor) -> Agent {
        match accessor {
            Accessor::Device(device) => device.gpu.agent(),
            Accessor::Host => self.hold.memory.device.cpu,
        }
    }

    fn access_of(&self, accessor: Accessor) -> Option<Access> {
        let agent = self.agent(accessor);
        let list = self.access.lock();
        list.iter().copied().find(|access| access.agent == agent)
    }

    fn granted_to(&self, accessor: Accessor) -> Permission {
        self.access_of(accessor)
            .map_or(Permission::None, |access| access.granted)
    }

    /// The most that the program gave anybody.
    fn most_granted(&self) -> Permission {
        let most = self.access.lock().iter().map(|access| access.granted).max();
        most.unwrap_or_default()
    }

    fn is_reachable_by(&self, accessor: Accessor) -> bool {
        let memory = &self.hold.memory;
        match accessor {
            Accessor::Device(device) => {
                memory.is_on_host || device == memory.device || device.can_reach(memory.device)
            }
            Accessor::Host => memory.is_on_host || memory.device.properties.large_bar,
        }
    }

    /// What ROCr is told of a grant. The owner makes the copies of all who have access.
    fn opening_for(&self, accessor: Accessor, permission: Permission) -> Permission {
        match accessor {
            Accessor::Device(device) if device == self.hold.memory.device => Permission::ReadWrite,
            _ => permission,
        }
    }

    /// Changes an agent's entry, and tells ROCr if that concerns it.
    fn change(&self, accessor: Accessor, change: impl FnOnce(&mut Access)) -> Result<()> {
        let (agent, mut list) = (self.agent(accessor), self.access.lock());
        let known = list.iter().position(|access| access.agent == agent);
        let (granted, opened) = Default::default();
        let old = known.map_or(
            Access {
                agent,
                granted,
                opened,
            },
            |index| list[index],
        );
        let mut new = old;
        change(&mut new);
        if new.opened != old.opened {
            self.mapping.set_access(&[agent], new.opened)?;
        }
        match known {
            Some(index) => list[index] = new,
            None => list.push(new),
        }
        Ok(())
    }

    /// Lets `device` run our copies and fills here, unless the program has said what it may do.
    fn open_for_copies(&self, device: &'static Device) -> Result<()> {
        self.change(Accessor::Device(device), |access| {
            if access.opened == Permission::None {
                access.opened = Permission::ReadWrite;
            }
        })
    }

    /// Whether such a grant has ROCr take the memory from a GPU that has it, if only for a moment.
    fn is_disturbed_by(&self, accessor: Accessor, permission: Permission) -> bool {
        let opened = self.access_of(accessor).map(|access| access.opened);
        opened.is_some_and(|opened| opened != self.opening_for(accessor, permission))
    }

    fn grant(&self, accessor: Accessor, permission: Permission) -> Result<()> {
        if permission != Permission::None {
            self.open_for_copies(self.hold.memory.device)?;
        } else if self.access_of(accessor).is_none() {
            // libdrm maps memory for any agent that ROCr is told about.
            return Ok(());
        }
        self.change(accessor, |access| {
            access.granted = permission;
            access.opened = self.opening_for(accessor, permission);
        })
    }
}

impl Backing for Mapped {
    fn open_to(&self, device: &'static Device) -> Result<bool> {
        Ok(self.granted_to(Accessor::Device(device)) == Permission::ReadWrite)
    }
}

/// The unit of addresses and sizes. Fails if ROCr or the driver has no virtual memory management.
pub fn granularity(device: &Device) -> Result<usize> {
    if !device.properties.virtual_memory {
        bail!(
            hipErrorNotSupported,
            "this ROCr or this amdgpu driver has no virtual memory management"
        );
    }
    Ok(device.pools.device.granularity()?)
}

/// Reserves `len` bytes, at `hint` if possible. `alignment` is 0 or a power of two.
pub fn reserve(device: &Device, len: usize, alignment: usize, hint: usize) -> Result<usize> {
    let unit = granularity(device)?;
    if len == 0 || !len.is_multiple_of(unit) || !(alignment == 0 || alignment.is_power_of_two()) {
        bail!(
            { rules().virtual_memory.bad_reservation },
            "the size must be a multiple of {unit}, and the alignment 0 or a power of two"
        );
    }
    // ROCr adds these up unchecked.
    let fits = |start: usize| {
        start
            .checked_add(len)
            .is_some_and(|end| end <= isize::MAX as usize)
    };
    if !fits(alignment) {
        bail!(hipErrorOutOfMemory, "there are not that many addresses");
    }
    let is_usable = hint.is_multiple_of(alignment.max(unit)) && fits(hint);
    let alignment = if alignment > unit { alignment } else { 0 };
    let reservation = Reservation::new(len, alignment, if is_usable { hint } else { 0 })?;
    let address = reservation.address();
    RESERVED.lock().insert(address, Arc::new(reservation));
    Ok(address)
}

/// Frees a whole reservation, in which nothing is mapped.
pub fn free_addresses(address: usize, len: usize) -> Result<()> {
    let mut reserved = RESERVED.lock();
    if reserved
        .get(&address)
        .is_none_or(|range| range.size() != len)
    {
        bail!(
            hipErrorInvalidValue,
            "there is no reservation of {len} bytes at {address:#x}"
        );
    }
    if let Some(Block { base, .. }) = map::overlapping(address..address + len) {
        bail!(hipErrorUnknown, "memory is still mapped at {base:#x}");
    }
    reserved.remove(&address);
    Ok(())
}

/// Puts the first `len` bytes of the physical memory `handle` at `address`.
pub fn map(address: usize, len: usize, handle: u64) -> Result<()> {
    let hold = Hold::new(handle)?;
    let (memory, unit) = (&hold.memory, granularity(hold.memory.device)?);
    if len == 0 || !(address | len).is_multiple_of(unit) {
        bail!(
            hipErrorInvalidValue,
            "the address and the size must be multiples of {unit}"
        );
    }
    if let Some(size) = memory.len.filter(|&size| size < len) {
        bail!(
            hipErrorInvalidValue,
            "the physical memory has only {size} bytes"
        );
    }
    let reserved = RESERVED.lock();
    let has_room =
        |range: &&Arc<Reservation>| (address - range.address()).saturating_add(len) <= range.size();
    let Some(range) = reserved
        .range(..=address)
        .next_back()
        .map(|(_, range)| range)
        .filter(has_room)
    else {
        bail!(
            hipErrorInvalidValue,
            "{len} bytes at {address:#x} are not within one reservation"
        );
    };
    if let Some(Block { base, .. }) = map::overlapping(address..address + len) {
        bail!(
            hipErrorInvalidValue,
            "the range overlaps the mapping at {base:#x}"
        );
    }
    let mapping = range.map(address, len, &memory.memory).map_err(|cause| {
        error!(
            hipErrorInvalidValue,
            "cannot map {len} bytes of the physical memory: {cause}"
        )
    })?;
    let block = Block::new(Origin::Mapped, memory.device, address, len);
    let access = Mutex::default();
    map::insert(
        block,
        Some(Arc::new(Mapped {
            mapping,
            access,
            hold,
        })),
    );
    Ok(())
}

type Piece = (Block, Arc<Mapped>);

fn piece_at(address: usize) -> Result<Piece> {
    let piece = find(address).and_then(|block| Some((block, block.backing()?)));
    piece.ok_or_else(|| {
        error!(
            hipErrorInvalidValue,
            "no physical memory is mapped at {address:#x}"
        )
    })
}

/// The mappings that hold `len` bytes at `address`, between which there may be no gap.
fn pieces(address: usize, len: usize) -> Result<SmallVec<[Piece; 2]>> {
    let (mut pieces, mut next) = (SmallVec::new(), address);
    loop {
        let (block, mapped) = piece_at(next)?;
        next = block.base + block.len;
        pieces.push((block, mapped));
        if next - address >= len {
            return Ok(pieces);
        }
    }
}

/// As [`pieces`], for a range that starts with a mapping and, if `exact`, ends with one.
fn whole_pieces(address: usize, len: usize, exact: bool) -> Result<SmallVec<[Piece; 2]>> {
    let pieces = pieces(address, len)?;
    let total: usize = pieces.iter().map(|(block, _)| block.len).sum();
    if len == 0 || pieces[0].0.base != address || (exact && total != len) {
        bail!(
            hipErrorInvalidValue,
            "{len} bytes at {address:#x} are not whole mappings"
        );
    }
    Ok(pieces)
}

/// Unmaps one or more adjacent mappings, once no GPU can be using them.
pub fn unmap(runtime: &'static Runtime, address: usize, len: usize) -> Result<()> {
    let pieces = whole_pieces(address, len, true)?;
    // Any device's streams may hold copies of memory that somebody had access to.
    if pieces
        .iter()
        .any(|(_, mapped)| !mapped.access.lock().is_empty())
    {
        runtime.synchronize()?;
    }
    let _reserved = RESERVED.lock();
    if pieces
        .iter()
        .any(|(block, _)| map::backing(block).is_none())
    {
        bail!(
            hipErrorInvalidValue,
            "another thread has unmapped the range"
        );
    }
    for (block, _) in pieces {
        map::take(&block);
    }
    Ok(())
}

/// Sets what each of `grants` may do with one or more adjacent mappings.
pub fn set_access(
    runtime: &'static Runtime,
    address: usize,
    len: usize,
    grants: &[(Accessor, Permission)],
) -> Result<()> {
    let pieces = whole_pieces(address, len, rules().virtual_memory.checks_access_size)?;
    let all = || {
        pieces
            .iter()
            .flat_map(|(_, mapped)| grants.iter().map(move |&(who, what)| (mapped, who, what)))
    };
    if all().any(|(mapped, who, what)| what != Permission::None && !mapped.is_reachable_by(who)) {
        bail!(
            hipErrorInvalidValue,
            "a location in the list cannot reach this memory"
        );
    }
    if all().any(|(mapped, who, what)| mapped.is_disturbed_by(who, what)) {
        runtime.synchronize()?;
    }
    all().try_for_each(|(mapped, who, what)| mapped.grant(who, what))
}

/// What `accessor` may do at `address`.
pub fn access(address: usize, accessor: Accessor) -> Result<Permission> {
    Ok(piece_at(address)?.1.granted_to(accessor))
}

/// A new reference to the physical memory at `address`.
pub fn retain(address: usize) -> Result<u64> {
    Ok(piece_at(address)?.1.hold.retain())
}

/// Checks that all of a copy or a fill is mapped, and that somebody has access to it. The owner of
/// its first mapping may do the work, and so is let into the others.
#[cold]
pub(super) fn admit_transfer(first: &Block, address: usize, len: usize) -> Result<()> {
    for (Block { base, device, .. }, mapped) in pieces(address, len)? {
        if mapped.most_granted() == Permission::None {
            bail!(
                hipErrorInvalidValue,
                "hipMemSetAccess has given nobody access to the mapping at {base:#x}"
            );
        }
        if device != first.device {
            if !mapped.is_reachable_by(Accessor::Device(first.device)) {
                let index = first.device.index();
                bail!(
                    hipErrorInvalidValue,
                    "device {index} cannot reach the mapping at {base:#x}"
                );
            }
            mapped.open_for_copies(first.device)?;
        }
    }
    Ok(())
}

/// Whether a part of `len` mapped bytes at `address` is for nobody to write.
#[cold]
pub fn is_read_only(address: usize, len: usize) -> Result<bool> {
    let is_writable = |(_, mapped): &Piece| mapped.most_granted() == Permission::ReadWrite;
    Ok(!pieces(address, len)?.iter().all(is_writable))
}

/// A dma-buf of the physical memory whose mapping starts at `address`.
pub(super) fn export(address: usize, len: usize) -> Result<OwnedFd> {
    let (block, mapped) = piece_at(address)?;
    if block.base != address || len > block.len {
        bail!(
            hipErrorInvalidValue,
            "the range must start a mapping, and stay within it"
        );
    }
    mapped.hold.memory.export()
}
