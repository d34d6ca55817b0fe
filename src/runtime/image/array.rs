//! Device memory in the layout that the GPU prefers for images, which only ROCr and the GPU know.

use std::sync::Arc;

use hsa_rs::{Geometry, Image, ImageWords};

use super::slot::{Directory, Slot};
use super::{Format, Reading, limits, refused};
use crate::foreign::PAGE_BYTES;
use crate::runtime::copy::{Extent, Pitches};
use crate::runtime::memory::{self, Block, DeviceMemory};
use crate::runtime::{Device, Result, Runtime, bail, error};

static ARRAYS: Directory<Array> = Directory::new("array");

pub struct Array {
    pub device: &'static Device,
    pub format: Format,
    /// The width, the height, and the depth or layers; 0 for those that it lacks.
    pub sides: [usize; 3],
    /// As the program gave them.
    pub flags: u32,
    image: Image,
    address: usize,
    /// For copies.
    pub(super) raw_words: ImageWords,
    /// It is in the pointer map, so that peers are let in and a fault can name it.
    block: Block,
    /// A texture keeps this after the array has been freed.
    _memory: Option<Arc<DeviceMemory>>,
    _slot: Slot,
}

fn image_of(device: &Device, sides: [usize; 3], layered: bool, format: Format) -> Result<Image> {
    let limits = limits(device)?;
    let [width, height, depth] = sides;
    let (geometry, most) = match (layered, height, depth) {
        (false, 0, 0) => (Geometry::Line, [limits.line, 0, 0]),
        (false, _, 0) => (Geometry::Plane, [limits.plane[0], limits.plane[1], 0]),
        (false, _, _) => (Geometry::Volume, limits.volume),
        (true, 0, _) => (Geometry::Lines, [limits.lines[0], 0, limits.lines[1]]),
        (true, _, _) => (Geometry::Planes, limits.planes),
    };
    let fits = |(&side, most): (&usize, u32)| most == 0 || (1..=most as usize).contains(&side);
    if !sides.iter().zip(most).all(fits) {
        bail!(
            hipErrorInvalidValue,
            "an array of {sides:?} is empty, or over the limits of {most:?}"
        );
    }
    let (depth, layers) = if layered { (0, depth) } else { (depth, 0) };
    Ok(Image {
        geometry,
        sides: [width, height, depth, layers],
        format: format.raw().read_as(Reading::default())?,
    })
}

impl Array {
    /// Gives the handle, which points to what `header` makes of it.
    pub fn create<T: Copy>(
        runtime: &'static Runtime,
        device: &'static Device,
        (format, sides, flags): (Format, [usize; 3], u32),
        header: impl FnOnce(usize) -> T,
    ) -> Result<usize> {
        let layered = flags & crate::abi::hipArrayLayered != 0;
        let (image, agent) = (
            image_of(device, sides, layered, format)?,
            device.gpu.agent(),
        );
        let [len, alignment] = image.storage(agent).map_err(refused)?;
        let mut slot = Slot::new(runtime, device)?;
        let handle = slot.address();
        slot.write(header(handle));
        device.gpu.check_host_room()?;
        let padding = alignment.saturating_sub(PAGE_BYTES);
        let block = memory::require(memory::allocate_device(device, len + padding)?)?;
        let address = block.base.next_multiple_of(alignment.max(1));
        let raw_words = image.words(agent, address, None).inspect_err(|_| {
            memory::map::take(&block);
        })?;
        let array = Self {
            device,
            format,
            sides,
            flags,
            image,
            address,
            raw_words,
            block,
            _memory: block.backing(),
            _slot: slot,
        };
        Ok(ARRAYS.insert(handle, array))
    }

    pub fn get(handle: usize) -> Result<Arc<Self>> {
        ARRAYS.get(handle)
    }

    /// Waits for the devices that may be using it.
    pub fn free(runtime: &'static Runtime, handle: usize) -> Result<()> {
        let array = Self::get(handle)
            .map_err(|error| error.with_code(crate::abi::hipError_t::hipErrorContextIsDestroyed))?;
        // A copy that a stream still holds back has yet to look it up.
        memory::free(runtime, array.block.base)?;
        ARRAYS.remove(handle).map(drop)
    }

    pub(super) fn geometry(&self) -> Geometry {
        self.image.geometry
    }

    /// The descriptor with which `device` reads each texel as a `format`.
    pub(super) fn view(
        &self,
        device: &'static Device,
        format: Format,
        reading: Reading,
    ) -> Result<ImageWords> {
        if format.bytes() != self.format.bytes() {
            bail!(
                hipErrorInvalidValue,
                "texels of {:?} cannot be read as {format:?}",
                self.format
            );
        }
        let image = Image {
            format: format.read_as(reading)?,
            ..self.image
        };
        let tiles_alike = device.properties.chip_id == self.device.properties.chip_id;
        if !tiles_alike || !memory::open_to(self.block.base, device)? {
            bail!(
                hipErrorInvalidValue,
                "device {} cannot use an array of device {}",
                device.index(),
                self.device.index()
            );
        }
        device.gpu.check_host_room()?;
        let words = image.words(device.gpu.agent(), self.address, None);
        words.map_err(refused)
    }

    /// Where `extent` would start, and its pitches, if the array were plain memory with no gaps.
    /// Widths are in bytes. The layers of one dimension may be given as rows or as slices.
    pub(in crate::runtime) fn locate(
        &self,
        corner: [usize; 3],
        extent: Extent,
    ) -> Result<(usize, Pitches)> {
        let texel = self.format.bytes();
        if !corner[0].is_multiple_of(texel) || !extent.width.is_multiple_of(texel) {
            bail!(
                hipErrorInvalidValue,
                "{} bytes from byte {} are not whole texels of {texel}",
                extent.width,
                corner[0]
            );
        }
        let [width, height, depth] = self.sides.map(|side| side.max(1));
        let whole = Extent {
            width: width * texel,
            height,
            depth,
        };
        let has_layers_as_rows =
            self.geometry() == Geometry::Lines && (corner[2], extent.depth) == (0, 1);
        let room = match has_layers_as_rows {
            true => [whole.width, depth, 1],
            false => [whole.width, height, depth],
        };
        let size = [extent.width, extent.height, extent.depth];
        let fits = (0..3).all(|axis| corner[axis].saturating_add(size[axis]) <= room[axis]);
        let located = fits.then(|| (whole.dense().offset(corner), whole.dense()));
        located.ok_or_else(|| {
            error!(
                hipErrorInvalidValue,
                "{extent:?} at {corner:?} is outside an array of {whole:?}"
            )
        })
    }
}

pub(super) fn reset(device: &Device) {
    ARRAYS.remove_all(|array| array.device == device);
}
