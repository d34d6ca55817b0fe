//! A sampler's descriptor, and the texels that it takes for a coordinate.

use super::bits;

/// Coordinates are rounded to this fraction of a texel, so weights have 8 bits.
const STEPS: i64 = 256;

/// An index that is outside every image, and so reads as the border: transparent black.
const BORDER: u32 = u32::MAX;

/// What lies beyond the image along one axis.
#[derive(Clone, Copy, Debug)]
enum Edge {
    Wrap,
    Mirror,
    Clamp,
    Border,
}

impl Edge {
    fn new(code: u32) -> Option<Self> {
        match code {
            0 => Some(Self::Wrap),
            1 => Some(Self::Mirror),
            2 => Some(Self::Clamp),
            6 => Some(Self::Border),
            _ => None,
        }
    }

    fn apply(self, index: i64, size: u32) -> u32 {
        let size = i64::from(size);
        let index = match self {
            _ if (0..size).contains(&index) => index,
            _ if size == 0 => return BORDER,
            Self::Border => return BORDER,
            Self::Clamp => index.clamp(0, size - 1),
            Self::Wrap => index.rem_euclid(size),
            Self::Mirror => {
                let place = index.rem_euclid(2 * size);
                place.min(2 * size - 1 - place)
            }
        };
        index as u32
    }
}

/// The two neighbouring texels that a sample takes along one axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub indices: [u32; 2],
    /// The second one's share, in 256ths.
    share: u8,
}

impl Span {
    fn only(index: u32) -> Self {
        Self {
            indices: [index; 2],
            share: 0,
        }
    }

    /// The layer that is nearest to `coordinate`.
    pub fn layer(coordinate: f32, layers: u32) -> Self {
        Self::only(Edge::Clamp.apply(coordinate.round_ties_even() as i64, layers))
    }

    /// The weight of the first or the second texel.
    pub fn weight(self, side: usize) -> f64 {
        let second = f64::from(self.share) / STEPS as f64;
        [1.0 - second, second][side]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    edges: [Edge; 3],
    pub normalised: bool,
    pub linear: bool,
    /// Whether a point sample takes its coordinate as it is, without rounding it first.
    truncates: bool,
}

impl Sampler {
    /// Gives `None` for what is not modelled, none of which HSA's samplers can ask for. With one
    /// filter and one mip level, the level of detail never matters.
    pub fn new(words: [u32; 4]) -> Option<Self> {
        let (magnifying, minifying) = (bits(words[2], 20, 2), bits(words[2], 22, 2));
        // 0 leaves the filter between slices to the other two fields.
        let between_slices = bits(words[2], 24, 2);
        let has_one_filter = magnifying < 2
            && minifying == magnifying
            && (between_slices == 0 || between_slices == magnifying + 1);
        let (forces_srgb, reduction) = (bits(words[0], 20, 1), bits(words[0], 29, 2));
        let border_colour = bits(words[3], 30, 2);
        let edge = |axis: u8| Edge::new(bits(words[0], 3 * axis, 3));
        (has_one_filter && forces_srgb | reduction | border_colour == 0).then_some(Self {
            edges: [edge(0)?, edge(1)?, edge(2)?],
            normalised: bits(words[0], 15, 1) == 0,
            linear: magnifying == 1,
            truncates: bits(words[0], 27, 1) != 0,
        })
    }

    /// Where `coordinate` lies on an axis of `size` texels. A NaN counts as 0.
    pub fn span(&self, axis: usize, coordinate: f32, size: u32) -> Span {
        let scale = if self.normalised { size.into() } else { 1 };
        let steps = f64::from(coordinate) * (scale * STEPS) as f64;
        let index = |steps: i64| self.edges[axis].apply(steps.div_euclid(STEPS), size);
        // The device library aims point samples at a texel's very edge, and relies on the rounding.
        let rounded = steps.round_ties_even() as i64;
        match (self.linear, self.truncates) {
            (false, true) => Span::only(index(steps.floor() as i64)),
            (false, false) => Span::only(index(rounded)),
            (true, _) => {
                let sides = [-STEPS / 2, STEPS / 2].map(|half| rounded.saturating_add(half));
                Span {
                    indices: sides.map(index),
                    share: sides[0].rem_euclid(STEPS) as u8,
                }
            }
        }
    }
}
