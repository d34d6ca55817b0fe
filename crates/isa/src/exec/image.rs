//! Image instructions, and the loads and stores of buffers that have a format.

use std::array::from_fn;

use super::{Error, Executor};
use crate::image::{
    Channels, Data, Declared, FormatCode, FormattedBuffer, Image, ImageAction, ImageInstruction,
    Part, Sampler, Shape, Span, Texel, TexelFormat,
};
use crate::lanes::{LANES, lanes_of};
use crate::memory::{Payload, Request, Transfer};
use crate::ops::half;
use crate::wave::Wave;

/// The sides of the columns and rows that a gather's four components come from.
const GATHERED: [[usize; 3]; 4] = [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]];

impl Executor<'_> {
    pub fn image(&mut self, wave: &mut Wave, op: &ImageInstruction) -> Result<(), Error> {
        let lanes = wave.exec();
        if lanes == 0 {
            return Ok(());
        }
        let words = descriptor(wave, op.descriptor, op.descriptor_words);
        let image = Image::new(op.declared.generation(), words).ok_or(Error::Unsupported)?;
        let shape = op.declared.shape(image.shape);
        let axes = op.action.axes(shape);
        // gfx9's decoder could not count the operands.
        wave.reserve(op.operands[axes.len()].row() + 1);
        let mut coordinates = [None; 3];
        for (&axis, part) in axes.iter().zip(op.operands) {
            coordinates[axis] = Some(part);
        }
        let level = op.has_level.then_some(op.operands[axes.len()]);
        let integer = |part: Option<Part>, lane| part.map_or(0, |part| read(wave, part, lane));
        let level_exists = |lane| integer(level, lane) == 0;
        let address = |lane| {
            let position = coordinates.map(|part| integer(part, lane));
            image.address(position).filter(|_| level_exists(lane))
        };
        let (mut texels, format) = ([[0; 4]; LANES], &image.format);
        match op.action {
            ImageAction::Store => {
                encode(wave, op.data, format, &mut self.buffers.payloads[0]);
                return self.texels(lanes, request(Transfer::Store, format, false), address);
            }
            ImageAction::Load => {
                self.texels(lanes, request(Transfer::Load, format, op.coherent), address)?;
                lanes_of(lanes).for_each(|lane| texels[lane] = self.loaded(format, lane));
            }
            ImageAction::Measure => {
                let [width, mut height, depth] = image.size;
                if let Declared::Shape(Shape::Lines) = op.declared {
                    height = depth;
                }
                let levels = (width != 0).into();
                for lane in lanes_of(lanes).filter(|&lane| level_exists(lane)) {
                    texels[lane] = [width, height, depth, levels];
                }
                write(wave, op.data, &TexelFormat::ZEROS, &texels);
                return Ok(());
            }
            ImageAction::Sample { .. } if shape == Shape::Cube => return Err(Error::Unsupported),
            ImageAction::Sample {
                sampler,
                unnormalised,
                gather,
            } => {
                let mut sampler =
                    Sampler::new(descriptor(wave, sampler, 4)).ok_or(Error::Unsupported)?;
                sampler.normalised &= !unnormalised;
                // Integers cannot be blended.
                sampler.linear = gather.is_some() || sampler.linear && !format.is_integer();
                let spans = spans(wave, coordinates, shape, &image, &sampler);
                let sample = Sample {
                    image: &image,
                    spans: &spans,
                    request: request(Transfer::Load, format, op.coherent),
                };
                match gather {
                    Some(component) => self.gather(sample, lanes, component, &mut texels)?,
                    None => self.blend(sample, lanes, &mut texels)?,
                }
            }
        }
        write(wave, op.data, format, &texels);
        Ok(())
    }

    pub fn formatted_buffer(&mut self, wave: &mut Wave, op: &FormattedBuffer) -> Result<(), Error> {
        let (lanes, word) = (wave.exec(), wave.word(op.descriptor + 3));
        let (code, swizzle) = match op.format {
            Some(code) => (code, TexelFormat::IN_ORDER),
            None => (FormatCode::of_buffer(op.generation, word), word),
        };
        let mut texels = [[0; 4]; LANES];
        if lanes == 0 || code.is_unused() {
            if !op.store {
                write(wave, op.data, &TexelFormat::ZEROS, &texels);
            }
            return Ok(());
        }
        let format = &TexelFormat::new(code, swizzle).ok_or(Error::Unsupported)?;
        if op.store {
            encode(wave, op.data, format, &mut self.buffers.payloads[0]);
            return self.access(wave, op.address, request(Transfer::Store, format, false));
        }
        let request = request(Transfer::Load, format, op.coherent);
        self.access(wave, op.address, request)?;
        lanes_of(lanes).for_each(|lane| texels[lane] = self.loaded(format, lane));
        write(wave, op.data, format, &texels);
        Ok(())
    }

    /// Moves a texel for each of `lanes` between memory and the first payload. For a lane without
    /// an address, a load gives zeros and a store is lost.
    fn texels(
        &mut self,
        lanes: u64,
        request: Request,
        address: impl Fn(usize) -> Option<u64>,
    ) -> Result<(), Error> {
        let (addresses, payload) = (&mut self.buffers.addresses, &mut self.buffers.payloads[0]);
        let mut inside = 0;
        for lane in lanes_of(lanes) {
            if let Some(address) = address(lane) {
                (addresses[0][lane], addresses[1][lane]) = (address as u32, (address >> 32) as u32);
                inside |= 1 << lane;
            }
        }
        payload.clear(lanes & !inside, request);
        self.space
            .global(self.simd, addresses, inside, request, payload)
    }

    fn loaded(&self, format: &TexelFormat, lane: usize) -> Texel {
        format.decode(self.buffers.payloads[0].0.as_chunks().0[lane])
    }

    /// Loads the texel on these sides of each lane's spans.
    fn corner(&mut self, sample: Sample, lanes: u64, sides: [usize; 3]) -> Result<(), Error> {
        self.texels(lanes, sample.request, |lane| {
            let position = from_fn(|axis| sample.spans[lane][axis].indices[sides[axis]]);
            sample.image.address(position)
        })
    }

    fn gather(
        &mut self,
        sample: Sample,
        lanes: u64,
        component: u8,
        texels: &mut [Texel; LANES],
    ) -> Result<(), Error> {
        for (place, sides) in GATHERED.into_iter().enumerate() {
            self.corner(sample, lanes, sides)?;
            for lane in lanes_of(lanes) {
                texels[lane][place] =
                    self.loaded(&sample.image.format, lane)[usize::from(component)];
            }
        }
        Ok(())
    }

    /// A texel without weight is not read, and one with all the weight keeps its bits.
    fn blend(
        &mut self,
        sample: Sample,
        lanes: u64,
        texels: &mut [Texel; LANES],
    ) -> Result<(), Error> {
        let mut sums = [[0.0; 4]; LANES];
        let mut unfinished = lanes;
        for corner in 0..8 {
            let sides = from_fn(|axis| corner >> axis & 1);
            let weight = |lane: usize| -> f64 {
                let spans = sample.spans[lane].iter().zip(sides);
                spans.map(|(span, side)| span.weight(side)).product()
            };
            let weighty = lanes_of(unfinished).filter(|&lane| weight(lane) != 0.0);
            let weighty = weighty.fold(0, |mask, lane| mask | 1 << lane);
            self.corner(sample, weighty, sides)?;
            for lane in lanes_of(weighty) {
                let (texel, weight) = (self.loaded(&sample.image.format, lane), weight(lane));
                if weight == 1.0 {
                    texels[lane] = texel;
                    unfinished &= !(1 << lane);
                }
                for (sum, value) in sums[lane].iter_mut().zip(texel) {
                    *sum += weight * f64::from(f32::from_bits(value));
                }
            }
        }
        for lane in lanes_of(unfinished) {
            texels[lane] = sums[lane].map(|sum| (sum as f32).to_bits());
        }
        Ok(())
    }
}

/// The texels around each lane's coordinates.
#[derive(Clone, Copy)]
struct Sample<'a> {
    image: &'a Image,
    spans: &'a [[Span; 3]; LANES],
    request: Request,
}

fn spans(
    wave: &Wave,
    coordinates: [Option<Part>; 3],
    shape: Shape,
    image: &Image,
    sampler: &Sampler,
) -> [[Span; 3]; LANES] {
    let mut spans = [[Span::default(); 3]; LANES];
    for (axis, (part, size)) in coordinates.into_iter().zip(image.size).enumerate() {
        let Some(part) = part else { continue };
        for lane in lanes_of(wave.exec()) {
            let coordinate = match part {
                Part::Word(_) => f32::from_bits(read(wave, part, lane)),
                Part::Half { .. } => half::widen(read(wave, part, lane)),
            };
            spans[lane][axis] = if axis == 2 && shape != Shape::Volume {
                Span::layer(coordinate, size)
            } else {
                sampler.span(axis, coordinate, size)
            };
        }
    }
    spans
}

/// `count` scalar registers, and zeros after them.
fn descriptor<const WORDS: usize>(wave: &Wave, first: u8, count: u8) -> [u32; WORDS] {
    let words = &wave.scalar[first.into()..][..count.into()];
    from_fn(|index| words.get(index).copied().unwrap_or(0))
}

fn request(transfer: Transfer, format: &TexelFormat, coherent: bool) -> Request {
    Request {
        coherent,
        ..Request::new(transfer, format.size(), size_of::<Channels>() as u32)
    }
}

fn read(wave: &Wave, part: Part, lane: usize) -> u32 {
    match part {
        Part::Word(row) => wave.row(row)[lane],
        Part::Half { row, shift } => wave.row(row)[lane] >> shift & 0xffff,
    }
}

/// Puts the active lanes' texels into their registers.
fn write(wave: &mut Wave, data: Data, format: &TexelFormat, texels: &[Texel; LANES]) {
    for (component, part) in data.parts() {
        for lane in lanes_of(wave.exec()) {
            let value = texels[lane][component];
            match part {
                Part::Word(row) => wave.row_mut(row)[lane] = value,
                Part::Half { row, shift } => {
                    let word = &mut wave.row_mut(row)[lane];
                    *word = *word & !(0xffff << shift) | format.narrow(value) << shift;
                }
            }
        }
    }
}

/// Puts the active lanes' texels into `payload`. Components that take no part are 0.
fn encode(wave: &Wave, data: Data, format: &TexelFormat, payload: &mut Payload) {
    for lane in lanes_of(wave.exec()) {
        let mut texel = [0; 4];
        for (component, part) in data.parts() {
            texel[component] = match part {
                Part::Word(_) => read(wave, part, lane),
                Part::Half { .. } => format.widen(read(wave, part, lane)),
            };
        }
        payload.0.as_chunks_mut().0[lane] = format.encode(texel);
    }
}
