//! `printf` for a format and arguments that came from a kernel, and so may be anything.
//!
//! The C library converts each number, by a conversion that is put together here from checked parts.

use std::ffi::{c_char, c_int, c_void};

/// The largest width or precision.
const MOST_FIELD_BYTES: u32 = 1 << 20;
/// The most that one call may send or print.
pub const MOST_BYTES: usize = 64 << 20;

/// What ends a conversion, for the compiler too, which goes by it to find the strings.
const CONVERSIONS: &[u8] = b"diouxXfFeEgGaAcspn";
const FLAGS: &[u8] = b"-+ #0'";

/// Each number has 8 bytes. A string is in place, with its zero, and padded to a multiple of 8.
pub struct Arguments<'a>(pub &'a [u8]);

impl<'a> Arguments<'a> {
    pub fn word(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let all = self.0;
        let string = all.split(|&byte| byte == 0).next()?;
        self.0 = all
            .get((string.len() + 1).next_multiple_of(8)..)
            .unwrap_or_default();
        (!all.is_empty()).then_some(string)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

/// Adds the text to `out`. It ends early at a conversion that has no argument, or is too long.
pub fn format(
    mut pattern: &[u8],
    mut arguments: Arguments<'_>,
    out: &mut Vec<u8>,
) -> Result<(), TooLong> {
    loop {
        out.extend_from_slice(take_while(&mut pattern, |byte| byte != b'%'));
        if let Some(rest) = pattern.strip_prefix(b"%%") {
            out.push(b'%');
            pattern = rest;
            continue;
        }
        let end = pattern.iter().position(|byte| CONVERSIONS.contains(byte));
        let Some(text) = end.and_then(|end| pattern.split_off(..=end)) else {
            return Ok(());
        };
        let Some((conversion, value)) = read(text, &mut arguments) else {
            return Ok(());
        };
        match conversion {
            Some(conversion) => conversion.write(value, out)?,
            None => out.extend_from_slice(text),
        }
        if out.len() > MOST_BYTES {
            return Err(TooLong);
        }
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let len = text.iter().take_while(|&&byte| wanted(byte)).count();
    text.split_off(..len).unwrap_or_default()
}

enum Value<'a> {
    Word(u64),
    String(&'a [u8]),
}

/// Takes the arguments of the conversion `text`, even if it makes no sense. `None` if one is missing.
fn read<'t, 'a>(
    text: &'t [u8],
    arguments: &mut Arguments<'a>,
) -> Option<(Option<Conversion<'t>>, Value<'a>)> {
    let stars = text.iter().filter(|&&byte| byte == b'*');
    let stars: Vec<u64> = stars.map(|_| arguments.word()).collect::<Option<_>>()?;
    let value = match text.last() {
        Some(b's') => Value::String(arguments.string()?),
        _ => Value::Word(arguments.word()?),
    };
    Some((Conversion::parse(text, &stars), value))
}

struct Conversion<'a> {
    flags: &'a [u8],
    /// Negative to pad on the right.
    width: c_int,
    /// Negative for none.
    precision: c_int,
    /// The length modifier, for an integer.
    length: &'static [u8],
    letter: u8,
}

impl<'a> Conversion<'a> {
    fn parse(text: &'a [u8], stars: &[u64]) -> Option<Self> {
        let (&letter, mut text) = text.strip_prefix(b"%")?.split_last()?;
        let mut stars = stars.iter();
        let mut number = |text: &mut &[u8]| match text.strip_prefix(b"*") {
            Some(rest) => {
                *text = rest;
                stars.next().map_or(0, |&star| star as c_int)
            }
            None => take_while(text, |byte| byte.is_ascii_digit())
                .iter()
                .fold(0, |sum: c_int, digit| {
                    sum.saturating_mul(10).saturating_add((digit - b'0').into())
                }),
        };
        let flags = take_while(&mut text, |byte| FLAGS.contains(&byte));
        let width = number(&mut text);
        let mut precision = -1;
        if let Some(rest) = text.strip_prefix(b".") {
            text = rest;
            precision = number(&mut text);
        }
        let length: &[u8] = match text {
            b"" => b"",
            b"hh" => b"hh",
            b"h" => b"h",
            b"l" | b"ll" | b"j" | b"z" | b"t" | b"q" | b"L" => b"ll",
            _ => return None,
        };
        Some(Self {
            flags,
            width,
            precision,
            length,
            letter,
        })
    }

    fn write(&self, value: Value<'_>, out: &mut Vec<u8>) -> Result<(), TooLong> {
        match value {
            _ if self.width.unsigned_abs() > MOST_FIELD_BYTES => return Err(TooLong),
            Value::String(string) => self.write_string(string, out),
            Value::Word(_) if self.letter == b'n' => {}
            Value::Word(_) if self.precision > MOST_FIELD_BYTES as c_int => return Err(TooLong),
            Value::Word(word) => self.write_word(word, out),
        }
        Ok(())
    }

    fn write_string(&self, string: &[u8], out: &mut Vec<u8>) {
        let len =
            usize::try_from(self.precision).map_or(string.len(), |most| most.min(string.len()));
        let end = out.len() + len.max(self.width.unsigned_abs() as usize);
        if self.width > 0 && !self.flags.contains(&b'-') {
            out.resize(end - len, b' ');
        }
        out.extend_from_slice(&string[..len]);
        out.resize(end, b' ');
    }

    fn write_word(&self, word: u64, out: &mut Vec<u8>) {
        let is_integer = b"diouxX".contains(&self.letter);
        let mut pattern = vec![b'%'];
        pattern.extend(FLAGS.iter().filter(|flag| self.flags.contains(flag)));
        pattern.extend_from_slice(b"*.*");
        pattern.extend_from_slice(if is_integer { self.length } else { b"" });
        pattern.extend([self.letter, 0]);

        // The longest double has 309 digits before its point, which a locale may put in groups.
        let room = 1024 + self.width.unsigned_abs() as usize + 4 * self.precision.max(0) as usize;
        let start = out.len();
        out.resize(start + room, 0);
        let to = out[start..].as_mut_ptr().cast::<c_char>();
        macro_rules! convert {
            ($value:expr) => {
                // SAFETY: there is that much room, and the pattern is one conversion that takes
                // a width, a precision and a value of this type.
                unsafe {
                    libc::snprintf(
                        to,
                        room,
                        pattern.as_ptr().cast(),
                        self.width,
                        self.precision,
                        $value,
                    )
                }
            };
        }
        let len = match self.letter {
            b'p' => convert!(word as *const c_void),
            _ if is_integer && self.length == b"ll" => convert!(word),
            _ if is_integer || self.letter == b'c' => convert!(word as c_int),
            _ => convert!(f64::from_bits(word)),
        };
        out.truncate(start + usize::try_from(len).unwrap_or(0).min(room - 1));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use zerocopy::IntoBytes;

    use super::*;

    fn printed(pattern: &str, arguments: &[u8]) -> (String, Result<(), TooLong>) {
        let mut out = Vec::new();
        let result = format(pattern.as_bytes(), Arguments(arguments), &mut out);
        (String::from_utf8_lossy(&out).into(), result)
    }

    #[test]
    fn a_string_may_lack_its_end() {
        assert_eq!(printed("%-5s|%s|", b"abc"), ("abc  |".into(), Ok(())));
    }

    #[test]
    fn a_long_double_is_a_double() {
        assert_eq!(printed("%.1Lf", 2.5f64.as_bytes()).0, "2.5");
    }

    #[test]
    fn many_wide_fields_reach_a_limit() {
        let (text, result) = printed(&"%1000000s".repeat(100), &[0; 800]);
        assert_eq!((text.len(), result), (68_000_000, Err(TooLong)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_format_is_safe(
            pattern in "(%[-+ #0'$*.0-9hlLzm]{0,6}[diouxXfegacspnSC%]?|a){0,8}",
            arguments in prop::collection::vec(any::<u8>(), 0..80),
        ) {
            prop_assert!(printed(&pattern, &arguments).0.len() < 16 * MOST_FIELD_BYTES as usize);
        }
    }
}
