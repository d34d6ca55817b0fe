//! A cursor over MessagePack that borrows its strings and builds no tree.

use rmp::{Marker, decode};

use crate::{Error, Result};

pub(crate) const WHAT: &str = "kernel metadata";

pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

fn expected<E>(what: &'static str) -> impl Fn(E) -> Error {
    move |_| Error::corrupt(WHAT, format!("expected {what}"))
}

impl<'a> Cursor<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        match self.0.split_off(..len) {
            Some(bytes) => Ok(bytes),
            None => Err(Error::Truncated(WHAT)),
        }
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        decode::read_int(&mut self.0).map_err(expected("an unsigned 32-bit number"))
    }

    /// Compilers write some flags as booleans and some as numbers.
    pub(crate) fn flag(&mut self) -> Result<bool> {
        match self.0.first().copied().map(Marker::from_u8) {
            Some(Marker::True | Marker::False) => {
                decode::read_bool(&mut self.0).map_err(expected("a boolean"))
            }
            _ => Ok(self.u32()? != 0),
        }
    }

    /// A string that is only compared, and so need not be checked for UTF-8.
    pub(crate) fn word(&mut self) -> Result<&'a [u8]> {
        let len = decode::read_str_len(&mut self.0).map_err(expected("a string"))?;
        self.take(len as usize)
    }

    pub(crate) fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.word()?).map_err(expected("UTF-8"))
    }

    /// Reads an array, with `item` reading each element.
    pub(crate) fn array<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let len = decode::read_array_len(&mut self.0).map_err(expected("an array"))?;
        // The length is not trusted with more than a small allocation.
        let mut items = Vec::with_capacity(len.min(64) as usize);
        for _ in 0..len {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads a map, with `field` reading or skipping the value of each key.
    pub(crate) fn map(
        &mut self,
        mut field: impl FnMut(&mut Self, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..decode::read_map_len(&mut self.0).map_err(expected("a map"))? {
            let key = self.word()?;
            field(self, key)?;
        }
        Ok(())
    }

    /// Passes over one value of any type and depth, without recursion.
    pub(crate) fn skip(&mut self) -> Result<()> {
        let mut values: usize = 1;
        while values > 0 {
            let (bytes, children) = self.header()?;
            self.take(bytes)?;
            values = (values - 1).saturating_add(children);
        }
        Ok(())
    }

    /// Reads a value's header: how many bytes and how many nested values follow it.
    fn header(&mut self) -> Result<(usize, usize)> {
        use Marker::*;
        Ok(match Marker::from_u8(self.take(1)?[0]) {
            FixPos(_) | FixNeg(_) | Null | True | False => (0, 0),
            U8 | I8 => (1, 0),
            U16 | I16 => (2, 0),
            U32 | I32 | F32 => (4, 0),
            U64 | I64 | F64 => (8, 0),
            FixStr(len) => (len.into(), 0),
            Str8 | Bin8 => (self.length(1)?, 0),
            Str16 | Bin16 => (self.length(2)?, 0),
            Str32 | Bin32 => (self.length(4)?, 0),
            FixArray(len) => (0, len.into()),
            Array16 => (0, self.length(2)?),
            Array32 => (0, self.length(4)?),
            FixMap(len) => (0, 2 * usize::from(len)),
            Map16 => (0, 2 * self.length(2)?),
            Map32 => (0, 2 * self.length(4)?),
            other => return Err(Error::corrupt(WHAT, format!("a value of type {other:?}"))),
        })
    }

    fn length(&mut self, width: usize) -> Result<usize> {
        Ok(self
            .take(width)?
            .iter()
            .fold(0, |len, &byte| len << 8 | usize::from(byte)))
    }
}
