//! Whether a queue's launches are awaited one by one.
//!
//! Such a launch can be its own marker, which saves the packet that would follow it. A wrong guess
//! costs a release and a signal that nobody needs, so it takes two in a row to begin and one to stop.

const LEAST_STREAK: u8 = 2;

#[derive(Default)]
pub struct Rhythm {
    /// The index after the last marker that somebody asked for.
    asked: u64,
    /// The index after the last launch that was its own marker.
    guessed: u64,
    /// How many lone packets in a row have been awaited.
    streak: u8,
    expects_wait: bool,
}

impl Rhythm {
    #[inline(always)]
    pub fn expects_wait(&self) -> bool {
        self.expects_wait
    }

    /// The launch that ends at `end` was taken for one that will be awaited.
    pub fn note_guess(&mut self, end: u64) {
        (self.guessed, self.expects_wait) = (end, false);
    }

    /// A marker that was there already answers for the packets below `end`.
    #[inline]
    pub fn note_answer(&mut self, end: u64) {
        if end == self.guessed && end > self.asked {
            (self.asked, self.expects_wait) = (end, true);
        }
    }

    /// Whether the packet that ends at `end` is the only one since the last marker.
    pub fn is_lone(&self, end: u64) -> bool {
        end == self.asked + 1
    }

    /// A barrier that ends at `end` has gone out as a marker.
    #[inline]
    pub fn note_marker(&mut self, end: u64) {
        self.asked = end;
    }

    /// A wait has needed a marker of its own.
    pub fn note_wait(&mut self, was_for_lone_packet: bool) {
        self.streak = match was_for_lone_packet {
            true => self.streak.saturating_add(1),
            false => 0,
        };
        self.expects_wait = self.streak >= LEAST_STREAK;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The packets for launches (`l`) and waits (`w`): `D`ispatch, `S`ignalled dispatch or `M`arker.
    fn packets(calls: &str) -> String {
        let (mut rhythm, mut packets) = (Rhythm::default(), String::new());
        for call in calls.chars() {
            let end = packets.len() as u64;
            match (call, packets.chars().last()) {
                ('l', _) if rhythm.expects_wait() => {
                    packets.push('S');
                    rhythm.note_guess(end + 1);
                }
                ('l', _) => packets.push('D'),
                (_, Some('D')) => {
                    packets.push('M');
                    rhythm.note_wait(rhythm.is_lone(end));
                    rhythm.note_marker(end + 1);
                }
                _ => rhythm.note_answer(end),
            }
        }
        packets
    }

    #[test]
    fn launches_are_their_own_markers_only_while_each_is_awaited() {
        assert_eq!(packets("lwlwlwwlw"), "DMDMSS");
        assert_eq!(packets("lwllwlwllw"), "DMDDMDMDDM");
        assert_eq!(packets("lwlwllwllwlw"), "DMDMSDMDDMDM");
    }
}
