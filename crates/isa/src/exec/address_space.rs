//! Finds the memory behind a wave's addresses.

use super::Error;
use crate::lanes::{Pair, Row, join, lanes_of};
use crate::memory::{Access, Fault, GpuMemory, Payload, RecentRegions, Region, Request, Transfer};
use crate::observer::report_lanes;
use crate::{Observer, Simd, Touch};

/// GPU memory and one workgroup's LDS.
pub struct AddressSpace<'a> {
    memory: RecentRegions<'a>,
    pub observer: Option<&'a dyn Observer>,
    pub lds: Region<'a>,
}

impl<'a> AddressSpace<'a> {
    pub fn new(memory: &'a dyn GpuMemory, lds: &'a mut [u64]) -> Self {
        Self {
            memory: RecentRegions::new(memory),
            observer: None,
            lds: Region::private(lds),
        }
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
            let region = self.region(address, request.transfer.access())?;
            let near = lanes & simd.lanes_where(move |lane| high[lane] == top);
            lanes &= !region.serve(simd, low, top, near, request, payload);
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

    /// One lane's access that starts in a region but that the region could not serve.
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
        if let Transfer::Atomic(_) = request.transfer {
            let aligned = address.is_multiple_of(request.size.into());
            return Err(if aligned {
                Fault { address, access }.into()
            } else {
                Error::MisalignedAtomic(address)
            });
        }
        for byte in 0..request.size {
            let address = address.wrapping_add(byte.into());
            let (low, piece) = (
                Row([address as u32; _]),
                Request {
                    size: 1,
                    at: request.at + byte,
                    ..request
                },
            );
            if self.region(address, access)?.serve(
                simd,
                &low,
                (address >> 32) as u32,
                1 << lane,
                piece,
                payload,
            ) == 0
            {
                return Err(Fault { address, access }.into());
            }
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
