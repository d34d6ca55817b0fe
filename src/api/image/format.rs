//! HIP's three spellings of the format of a texel.

use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;

use crate::abi::hipChannelFormatKind::*;
use crate::abi::{self, *};
use crate::runtime::image::{Format, Number};
use crate::runtime::{Result, bail, error};

/// In the order of `hipResourceViewFormat`, with the `hipArray_Format` and the kind of each.
const NUMBERS: [(Number, c_uint, hipChannelFormatKind); 8] = [
    (
        Number::U8,
        HIP_AD_FORMAT_UNSIGNED_INT8,
        hipChannelFormatKindUnsigned,
    ),
    (
        Number::I8,
        HIP_AD_FORMAT_SIGNED_INT8,
        hipChannelFormatKindSigned,
    ),
    (
        Number::U16,
        HIP_AD_FORMAT_UNSIGNED_INT16,
        hipChannelFormatKindUnsigned,
    ),
    (
        Number::I16,
        HIP_AD_FORMAT_SIGNED_INT16,
        hipChannelFormatKindSigned,
    ),
    (
        Number::U32,
        HIP_AD_FORMAT_UNSIGNED_INT32,
        hipChannelFormatKindUnsigned,
    ),
    (
        Number::I32,
        HIP_AD_FORMAT_SIGNED_INT32,
        hipChannelFormatKindSigned,
    ),
    (Number::Half, HIP_AD_FORMAT_HALF, hipChannelFormatKindFloat),
    (
        Number::Float,
        HIP_AD_FORMAT_FLOAT,
        hipChannelFormatKindFloat,
    ),
];
const CHANNELS: [u32; 3] = [1, 2, 4];

/// What stands where a format is not used.
pub const NO_CHANNELS: hipChannelFormatDesc = hipChannelFormatDesc {
    x: 0,
    y: 0,
    z: 0,
    w: 0,
    f: MaybeUninit::new(hipChannelFormatKindSigned),
};

fn index_of(format: Format) -> usize {
    let index = NUMBERS.iter().position(|row| row.0 == format.number);
    index.expect("every number has a row")
}

/// The size of all channels together, whether or not they make a format.
pub fn bits(desc: &hipChannelFormatDesc) -> usize {
    let all = [desc.x, desc.y, desc.z, desc.w];
    all.iter()
        .map(|&one| usize::try_from(one).unwrap_or(0))
        .sum()
}

/// How many channels there are, if there are some and all have one size.
pub fn count_channels(desc: &hipChannelFormatDesc) -> Result<u32> {
    let bits = [desc.x, desc.y, desc.z, desc.w];
    let count = bits.iter().take_while(|&&one| one == desc.x).count();
    if desc.x == 0 || bits[count..].iter().any(|&one| one != 0) {
        bail!(
            hipErrorInvalidValue,
            "no texel has channels of {bits:?} bits"
        );
    }
    Ok(count as u32)
}

pub fn of_channels(desc: &hipChannelFormatDesc) -> Result<Format> {
    let (channels, kind) = (count_channels(desc)?, abi::raw(desc.f));
    let row = NUMBERS
        .iter()
        .find(|row| row.0.bytes() as c_int * 8 == desc.x && row.2 as usize == kind);
    match row {
        Some(row) => Format::new(row.0, channels),
        None => bail!(
            hipErrorInvalidValue,
            "no channel has {} bits and kind {kind}",
            desc.x
        ),
    }
}

pub fn channels(format: Format) -> hipChannelFormatDesc {
    let bits =
        |channel| c_int::from(channel < format.channels()) * format.number.bytes() as c_int * 8;
    let [x, y, z, w] = [0, 1, 2, 3].map(bits);
    let f = MaybeUninit::new(NUMBERS[index_of(format)].2);
    hipChannelFormatDesc { x, y, z, w, f }
}

/// `code` is a `hipArray_Format`, or any other number.
pub fn of_code(code: c_uint, channels: c_uint) -> Result<Format> {
    let row = NUMBERS.iter().find(|row| row.1 == code);
    let row = row.ok_or_else(|| error!(hipErrorInvalidValue, "{code:#x} is not a format"))?;
    Format::new(row.0, channels)
}

pub fn code(format: Format) -> c_uint {
    NUMBERS[index_of(format)].1
}

/// `view` is a `hipResourceViewFormat`, or any other number. `None` if it leaves the format alone.
pub fn of_view(view: c_uint) -> Result<Option<Format>> {
    if view == hipResViewFormatNone {
        return Ok(None);
    }
    let index = view as usize - 1;
    match NUMBERS.get(index / CHANNELS.len()) {
        Some(row) => Format::new(row.0, CHANNELS[index % CHANNELS.len()]).map(Some),
        None if view <= hipResViewFormatUnsignedBlockCompressed7 => {
            bail!(hipErrorInvalidValue, "ROCr has no compressed formats")
        }
        None => bail!(hipErrorInvalidValue, "{view:#x} is not a format of a view"),
    }
}

pub fn view(format: Format) -> c_uint {
    (index_of(format) * CHANNELS.len()) as c_uint + format.channels().ilog2() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_leads_back_to_its_format() {
        for number in 1..=24 {
            let format = of_view(number).unwrap().unwrap();
            assert_eq!(view(format), number);
            assert_eq!(of_channels(&channels(format)).ok(), Some(format));
            assert_eq!(of_code(code(format), format.channels()).ok(), Some(format));
        }
        // `hipResViewFormatSignedShort2`
        assert_eq!(of_view(0x0b).unwrap(), Format::new(Number::I16, 2).ok());
    }
}
