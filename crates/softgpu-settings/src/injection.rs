//! A failure that the software GPU is asked to have.

use std::num::NonZeroU64;

use crate::Error;

/// What goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The driver refuses to allocate a buffer.
    Allocation,
    /// The driver refuses to let a GPU reach memory.
    Mapping,
    /// The driver refuses to create a queue.
    Queue,
    /// The driver refuses to create an event.
    Event,
    /// A packet causes a memory fault.
    Fault,
    /// A packet hangs its GPU, and the driver announces a reset.
    Hang,
    /// As [`Hang`](Self::Hang), and the driver refuses the requests above from then on.
    Loss,
}

impl Failure {
    const ALL: [Self; 7] = [
        Self::Allocation,
        Self::Mapping,
        Self::Queue,
        Self::Event,
        Self::Fault,
        Self::Hang,
        Self::Loss,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Allocation => "allocation",
            Self::Mapping => "mapping",
            Self::Queue => "queue",
            Self::Event => "event",
            Self::Fault => "fault",
            Self::Hang => "hang",
            Self::Loss => "loss",
        }
    }

    /// Whether it strikes a packet, rather than a request to the driver.
    pub fn strikes_packet(self) -> bool {
        matches!(self, Self::Fault | Self::Hang | Self::Loss)
    }
}

pub(crate) fn names() -> String {
    Failure::ALL.map(Failure::name).join(", ")
}

/// A failure, and when it comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Injection {
    pub failure: Failure,
    /// Which request of its kind, or which packet, counted over all GPUs.
    pub number: NonZeroU64,
    /// Whether all later ones fail too.
    pub lasts: bool,
}

/// Parses `KIND:N`, or `KIND:N+` for a failure that lasts.
pub fn parse_injection(text: &str) -> Result<Injection, Error> {
    let parse = || {
        let (name, when) = text.trim().split_once(':')?;
        let first = when.strip_suffix('+');
        Some(Injection {
            failure: Failure::ALL.into_iter().find(|it| it.name() == name)?,
            number: first.unwrap_or(when).parse().ok()?,
            lasts: first.is_some(),
        })
    };
    parse().ok_or_else(|| Error::Injection(text.to_owned()))
}
