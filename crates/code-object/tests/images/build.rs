//! Writers for each format.

use rmp::encode;
use rosehip_code_object::TargetId;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// `e_flags` for gfx90a with either setting of both features.
pub const GFX90A: u32 = 0x53f;

pub fn target(id: &str) -> TargetId {
    id.parse().unwrap()
}

/// Little-endian fields, each given as `(value, bytes)`.
pub fn fields(fields: &[(usize, usize)]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|&(value, len)| value.to_le_bytes().into_iter().take(len))
        .collect()
}

pub fn pad(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

/// A MessagePack value.
#[derive(Clone)]
pub enum Value {
    Number(u64),
    Flag(bool),
    Text(String),
    Array(Vec<Value>),
    Map(Vec<(&'static str, Value)>),
    Raw(Vec<u8>),
}

pub fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

impl Value {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Number(number) => drop(encode::write_uint(out, *number).unwrap()),
            Self::Flag(flag) => encode::write_bool(out, *flag).unwrap(),
            Self::Text(text) => encode::write_str(out, text).unwrap(),
            Self::Raw(bytes) => out.extend(bytes),
            Self::Array(items) => {
                encode::write_array_len(out, items.len() as u32).unwrap();
                items.iter().for_each(|item| item.write(out));
            }
            Self::Map(entries) => {
                encode::write_map_len(out, entries.len() as u32).unwrap();
                for (key, value) in entries {
                    encode::write_str(out, key).unwrap();
                    value.write(out);
                }
            }
        }
    }
}

pub fn arg(offset: u64, size: u64, kind: &str) -> Value {
    Value::Map(vec![
        (".offset", Value::Number(offset)),
        (".size", Value::Number(size)),
        (".value_kind", text(kind)),
    ])
}

/// A kernel with 64 bytes of arguments. `more` adds fields, or overrides them.
pub fn kernel(name: &str, more: &[(&'static str, Value)]) -> Value {
    let basics = [
        (".name", text(name)),
        (".symbol", text(&format!("{name}.kd"))),
        (".kernarg_segment_size", Value::Number(64)),
        (".kernarg_segment_align", Value::Number(8)),
    ];
    Value::Map([&basics, more].concat())
}

pub fn document(kernels: Vec<Value>) -> Value {
    Value::Map(vec![
        ("amdhsa.kernels", Value::Array(kernels)),
        (
            "amdhsa.version",
            Value::Array(vec![Value::Number(1), Value::Number(2)]),
        ),
    ])
}

pub fn note(owner: &str, kind: usize, document: &Value) -> Vec<u8> {
    let mut contents = Vec::new();
    document.write(&mut contents);
    let mut note = fields(&[(owner.len() + 1, 4), (contents.len(), 4), (kind, 4)]);
    for part in [format!("{owner}\0").as_bytes(), &contents] {
        note.extend(part);
        pad(&mut note, 4);
    }
    note
}

/// An ELF file with one section besides the names, which is also a segment.
pub struct Elf {
    pub machine: usize,
    pub version: u8,
    pub flags: u32,
    pub section: &'static str,
    pub contents: Vec<u8>,
    /// Where the section table is.
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    TableLast,
    TableFirst,
    NoTable,
}

impl Elf {
    pub fn code_object(documents: &[Value]) -> Self {
        Self {
            machine: 224,
            version: 5,
            flags: GFX90A,
            section: ".note",
            contents: documents
                .iter()
                .flat_map(|document| note("AMDGPU", 32, document))
                .collect(),
            layout: Layout::TableLast,
        }
    }

    pub fn with_kernel(name: &str) -> Self {
        let args = Value::Array(vec![
            arg(0, 8, "global_buffer"),
            arg(8, 4, "hidden_block_count_x"),
        ]);
        Self::code_object(&[document(vec![kernel(name, &[(".args", args)])])])
    }

    pub fn host(fatbin: Vec<u8>) -> Self {
        Self {
            machine: 62,
            section: ".hip_fatbin",
            contents: fatbin,
            ..Self::code_object(&[])
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        const HEADERS_LEN: usize = 64 + 56;
        let names = format!("\0{}\0", self.section).into_bytes();
        let len = self.contents.len();
        let (count, table, start) = match self.layout {
            Layout::TableLast => (3, HEADERS_LEN + len + names.len(), HEADERS_LEN),
            Layout::TableFirst => (3, HEADERS_LEN, HEADERS_LEN + 3 * 64),
            Layout::NoTable => (0, 0, HEADERS_LEN),
        };
        let (section_kind, segment_kind) = if self.section == ".note" {
            (7, 4)
        } else {
            (1, 1)
        };
        let section = |name, kind, offset, len| {
            fields(&[
                (name, 4),
                (kind, 4),
                (0, 8),
                (0, 8),
                (offset, 8),
                (len, 8),
                (0, 8),
                (4, 8),
                (0, 8),
            ])
        };
        let headers = [
            vec![
                0x7f,
                b'E',
                b'L',
                b'F',
                2,
                1,
                1,
                64,
                self.version - 2,
                0,
                0,
                0,
                0,
                0,
                0,
                0,
            ],
            fields(&[
                (3, 2),
                (self.machine, 2),
                (1, 4),
                (0, 8),
                (64, 8),
                (table, 8),
            ]),
            fields(&[
                (self.flags as usize, 4),
                (64, 2),
                (56, 2),
                (1, 2),
                (64, 2),
                (count, 2),
                (2, 2),
            ]),
            fields(&[
                (segment_kind, 4),
                (4, 4),
                (start, 8),
                (0, 8),
                (0, 8),
                (len, 8),
                (len, 8),
                (4, 8),
            ]),
        ]
        .concat();
        let sections = [
            vec![0; 64],
            section(1, section_kind, start, len),
            section(0, 3, start + len, names.len()),
        ]
        .concat();
        let contents = self.contents.clone();
        match self.layout {
            Layout::TableLast => [headers, contents, names, sections].concat(),
            Layout::TableFirst => [headers, sections, contents, names].concat(),
            Layout::NoTable => [headers, contents].concat(),
        }
    }
}

/// A bundle with an empty host entry, then `(id, contents)` each.
pub fn bundle(entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    let host = ("host-x86_64-unknown-linux-gnu-".to_owned(), Vec::new());
    let entries = [&[host], entries].concat();
    let header_len = 32 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let mut header = [
        b"__CLANG_OFFLOAD_BUNDLE__".to_vec(),
        fields(&[(entries.len(), 8)]),
    ]
    .concat();
    let mut contents = Vec::new();
    for (id, code) in entries {
        header.extend(fields(&[
            (header_len + contents.len(), 8),
            (code.len(), 8),
            (id.len(), 8),
        ]));
        header.extend(id.bytes());
        contents.extend(code);
    }
    [header, contents].concat()
}

/// A bundle in which each target's one kernel is named after it.
pub fn bundle_for(targets: &[&str]) -> Vec<u8> {
    let entry = |id: &&str| {
        (
            format!("hipv4-amdgcn-amd-amdhsa--{id}"),
            Elf::with_kernel(id).bytes(),
        )
    };
    bundle(&targets.iter().map(entry).collect::<Vec<_>>())
}

pub const ZLIB: usize = 0;
pub const ZSTD: usize = 1;

pub fn compress(plain: &[u8], version: usize, codec: usize) -> Vec<u8> {
    let packed = match codec {
        ZLIB => miniz_oxide::deflate::compress_to_vec_zlib(plain, 6),
        _ => compress_to_vec(plain, CompressionLevel::Fastest),
    };
    let sizes = match version {
        1 => fields(&[(plain.len(), 4)]),
        2 => fields(&[(24 + packed.len(), 4), (plain.len(), 4)]),
        _ => fields(&[(32 + packed.len(), 8), (plain.len(), 8)]),
    };
    [
        b"CCOB".to_vec(),
        fields(&[(version, 2), (codec, 2)]),
        sizes,
        vec![0; 8],
        packed,
    ]
    .concat()
}

/// `plain`, and `plain` compressed in each way.
pub fn all_packings(plain: Vec<u8>) -> Vec<Vec<u8>> {
    let mut images: Vec<_> = (1..=3)
        .flat_map(|version| [ZLIB, ZSTD].map(|codec| compress(&plain, version, codec)))
        .collect();
    images.push(plain);
    images
}

/// An image of each kind, all with a kernel named `gfx90a` for that processor.
pub fn all_kinds() -> Vec<Vec<u8>> {
    let mut images = all_packings(bundle_for(&["gfx1100", "gfx90a"]));
    for layout in [Layout::TableLast, Layout::TableFirst, Layout::NoTable] {
        images.push(
            Elf {
                layout,
                ..Elf::with_kernel("gfx90a")
            }
            .bytes(),
        );
    }
    images
}
