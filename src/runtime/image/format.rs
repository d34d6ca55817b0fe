//! What a texel holds, and how a kernel sees it.

use hsa_rs::{ChannelOrder, ChannelType, ImageFormat};

use crate::runtime::{Result, bail};

/// What each channel holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Number {
    U8,
    U16,
    U32,
    I8,
    I16,
    I32,
    Half,
    Float,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::Half => 2,
            Self::U32 | Self::I32 | Self::Float => 4,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub number: Number,
    channels: u32,
}

/// The conversions between a texel and what a kernel gets.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reading {
    /// Whether integers of 8 and 16 bits become fractions of their range.
    pub is_normalized: bool,
    /// It matters only with four channels.
    pub is_srgb: bool,
}

impl Format {
    pub fn new(number: Number, channels: u32) -> Result<Self> {
        if !matches!(channels, 1 | 2 | 4) {
            bail!(
                hipErrorInvalidValue,
                "a texel has 1, 2 or 4 channels, not {channels}"
            );
        }
        Ok(Self { number, channels })
    }

    pub fn channels(self) -> u32 {
        self.channels
    }

    pub fn bytes(self) -> usize {
        self.number.bytes() * self.channels as usize
    }

    /// The unsigned integers of the same size, which the image unit moves without changing a bit.
    pub(super) fn raw(self) -> Self {
        let (number, channels) = match self.bytes() {
            1 => (Number::U8, 1),
            2 => (Number::U16, 1),
            bytes => (Number::U32, bytes as u32 / 4),
        };
        Self { number, channels }
    }

    pub(super) fn read_as(self, reading: Reading) -> Result<ImageFormat> {
        let channel = match (self.number, reading.is_normalized) {
            (Number::U8, true) => ChannelType::Unorm8,
            (Number::U16, true) => ChannelType::Unorm16,
            (Number::I8, true) => ChannelType::Snorm8,
            (Number::I16, true) => ChannelType::Snorm16,
            (Number::U8, false) => ChannelType::Unsigned8,
            (Number::U16, false) => ChannelType::Unsigned16,
            (Number::I8, false) => ChannelType::Signed8,
            (Number::I16, false) => ChannelType::Signed16,
            (Number::U32, _) => ChannelType::Unsigned32,
            (Number::I32, _) => ChannelType::Signed32,
            (Number::Half, _) => ChannelType::Half,
            (Number::Float, _) => ChannelType::Float,
        };
        let order = match self.channels {
            1 => ChannelOrder::R,
            2 => ChannelOrder::Rg,
            _ if !reading.is_srgb => ChannelOrder::Rgba,
            _ if channel == ChannelType::Unorm8 => ChannelOrder::Srgba,
            _ => bail!(
                hipErrorInvalidValue,
                "sRGB needs unsigned bytes that are read as fractions"
            ),
        };
        Ok(ImageFormat(channel, order))
    }
}
