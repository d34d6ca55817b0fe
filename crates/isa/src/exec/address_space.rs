//! Finds the memory behind a wave's addresses.

use super::Error;
use crate::check::{Accessed, Monitor};
use crate::lanes::{Pair, Row, join, lanes_of};
use crate::memory::{Access, Fault, GpuMemory, Payload, RecentRegions, Region, Request, Transfer};
use crate::observer::report_lanes;
use crate::{Observer, Simd, Touch};

/// GPU memory and one workgroup's LDS.
pub struct AddressSpace<'a> {
    memory: RecentRegions<'a>,
    pub observer: Option<&'a dyn Observer>,
    pub monitor: Option<Monitor<'a>>,
    /// Whether there is an observer or a monitor.
    pub is_watched: bool,
    pub lds: Region<'a>,
}

impl<'a> AddressSpace<'a> {
    pub fn new(memory: &'a dyn GpuMemory, lds: &'a mut [u64]) -> Self {
        Self {
            memory: RecentRegions::new(memory),
            observer: None,
            monitor: None,
            is_watched: false,
            lds: Region::private(lds),
        }
    }

    pub fn watch(&mut self, observer: Option<&'a dyn Observer>, monitor: Option<Monitor<'a>>) {
        self.is_watched = observer.is_some() || monitor.is_some();
        (self.observer, self.monitor) = (observer, monitor);
    }

    /// The monitor, if accesses out of bounds are its business.
    pub fn bounds_monitor(&mut self) -> Option<&mut Monitor<'a>> {
        self.monitor.as_mut().filter(|it| it.checks_bounds)
    }

    #[inline(always)]
    pub fn region(&self, address: u64, access: Access) -> Result<Region<'a>, Fault> {
        self.memory
            .region(address, access)
            .ok_or(Fault { address, access })
    }

    /// The words at `address`, if one region has them all.
    #[inline(always)]
    pub fn read<const WORDS: usize>(&mut self, address: u64) -> Option<[u32; WORDS]> {
        let words = self.region(address, Access::Read).ok()?.read(address)?;
        if let Some(observer) = self.observer {
            observer.touched(address..address + 4 * WORDS as u64, Touch::Load);
        }
        Some(words)
    }

    pub fn read_words(&mut self, mut address: u64, mut out: &mut [u32]) -> Result<(), Fault> {
        while !out.is_empty() {
            let count = self.region(address, Access::Read)?.read_words(address, out);
            if count == 0 {
                return Err(Fault {
                    address,
                    access: Access::Read,
                });
            }
            let end = address.wrapping_add(4 * count as u64);
            if let Some(observer) = self.observer {
                observer.touched(address..end, Touch::Load);
            }
            (address, out) = (end, &mut out[count..]);
        }
        Ok(())
    }

    /// Accesses GPU memory, with one look-up for all the lanes that share a region.
    pub fn global(
        &mut self,
        simd: Simd,
        addresses: &Pair,
        mut lanes: u64,
        request: Request,
        payload: &mut Payload,
    ) -> Result<(), Error> {
        let ([low, high], all) = (addresses, lanes);
        while lanes != 0 {
            let first = lanes.trailing_zeros() as usize;
            let (address, top) = (join(low[first], high[first]), high[first]);
            let near = lanes & simd.lanes_where(move |lane| high[lane] == top);
            let bytes = Accessed {
                simd,
                base: join(0, top),
                offsets: low,
                lanes: near,
                size: request.size,
            };
            lanes &= !self.serve(address, bytes, request, payload);
            if lanes >> first & 1 != 0 {
                self.straddle(simd, address, first, request, payload)?;
                lanes &= lanes - 1;
            }
        }
        if let Some(observer) = self.observer {
            report_lanes(observer, addresses, all, request);
        }
        Ok(())
    }

    /// Carries out `request` for the lanes that lie in the region at `address`, and returns them.
    /// The base of `bytes` has only a high word.
    #[inline(always)]
    fn serve(
        &mut self,
        address: u64,
        bytes: Accessed,
        request: Request,
        payload: &mut Payload,
    ) -> u64 {
        let Ok(region) = self.region(address, request.transfer.access()) else {
            return 0;
        };
        let top = (bytes.base >> 32) as u32;
        let lanes = region.serve(
            bytes.simd,
            bytes.offsets,
            top,
            bytes.lanes,
            request,
            payload,
        );
        if let Some(monitor) = self.monitor.as_mut().filter(|_| lanes != 0) {
            monitor.after_global(Accessed { lanes, ..bytes }, request);
        }
        lanes
    }

    /// One lane's access that no one region could serve. Under a monitor, the part that faults is
    /// dropped.
    #[cold]
    fn straddle(
        &mut self,
        simd: Simd,
        address: u64,
        lane: usize,
        request: Request,
        payload: &mut Payload,
    ) -> Result<(), Error> {
        let access = request.transfer.access();
        let is_atomic = matches!(request.transfer, Transfer::Atomic(_));
        if is_atomic
            && !address.is_multiple_of(request.size.into())
            && self.region(address, access).is_ok()
        {
            return Err(Error::MisalignedAtomic(address));
        }
        let serve_byte = |&byte: &u32| {
            let address = address.wrapping_add(byte.into());
            let bytes = Accessed {
                simd,
                base: address & !u64::from(u32::MAX),
                offsets: &Row([address as u32; _]),
                lanes: 1 << lane,
                size: 1,
            };
            let piece = Request {
                size: 1,
                at: request.at + byte,
                ..request
            };
            !is_atomic && self.serve(address, bytes, piece, payload) != 0
        };
        let served = (0..request.size).take_while(serve_byte).count() as u32;
        if served == request.size {
            return Ok(());
        }
        let Some(monitor) = self.bounds_monitor() else {
            let address = address.wrapping_add(served.into());
            return Err(Fault { address, access }.into());
        };
        monitor.refused(lane, address, served, request);
        if served == 0 && !matches!(request.transfer, Transfer::Store) {
            payload.clear(1 << lane, request);
        }
        Ok(())
    }

    /// Accesses LDS. Beyond its end, loads give 0 and stores are lost.
    pub fn shared(
        &mut self,
        simd: Simd,
        offsets: &Row,
        lanes: u64,
        request: Request,
        payload: &mut Payload,
    ) -> Result<(), Error> {
        if let Some(monitor) = &mut self.monitor {
            let bytes = Accessed {
                simd,
                base: 0,
                offsets,
                lanes,
                size: request.size,
            };
            monitor.before_lds(bytes, request, payload, self.lds);
        }
        let missed = lanes & !self.lds.serve(simd, offsets, 0, lanes, request, payload);
        if missed == 0 {
            return Ok(());
        }
        if let Transfer::Atomic(_) = request.transfer {
            let mut addresses = lanes_of(missed).map(|lane| offsets[lane]);
            if let Some(offset) = addresses.find(|offset| !offset.is_multiple_of(request.size)) {
                return Err(Error::MisalignedAtomic(offset.into()));
            }
        }
        payload.clear(missed, request);
        Ok(())
    }
}
