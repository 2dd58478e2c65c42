//! Text that is not, or not wholly, UTF-8.

use encoding_rs::Encoding;

type Result<T> = std::result::Result<T, String>;

/// A byte that is no text stands in a string as this private character plus the byte, as Python's surrogates do.
const BYTE_BASE: u32 = 0x10_FF00;

const BYTE_ORDER_MARK: char = '\u{feff}';

fn stand_in(byte: u8) -> char {
    char::from_u32(BYTE_BASE + u32::from(byte)).filter(|_| !byte.is_ascii()).unwrap_or(char::from(byte))
}

fn byte_behind(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(BYTE_BASE)?).ok().filter(|byte| !byte.is_ascii())
}

/// One character for each byte, so that a pattern treats it as Python's patterns treat bytes.
pub fn bytewise(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().copied().map(stand_in).collect()
}

/// UTF-8, with a stand-in for each byte that is not.
pub fn lossless(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match byte_behind(character) {
                Some(_) => text.push_str(&bytewise(character.to_string())),
                None => text.push(character),
            }
        }
        text.push_str(&bytewise(chunk.invalid()));
    }
    text
}

/// Undoes [`bytewise`] and [`lossless`].
pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match byte_behind(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// An encoding by Python's name. encoding_rs follows the web, which reads Latin-1 as Windows-1252 and writes no UTF-16.
#[derive(Clone, Copy)]
pub enum Codec {
    Utf8,
    MarkedUtf8,
    Ascii,
    Latin1,
    MarkedUtf16,
    Utf16 { is_big_endian: bool },
    Other(&'static Encoding),
}

impl Codec {
    pub fn named(name: &str) -> Result<Self> {
        let label = name.trim().to_lowercase().replace('_', "-");
        Ok(match label.replace('-', "").as_str() {
            "utf8" => Self::Utf8,
            "utf8sig" => Self::MarkedUtf8,
            "ascii" | "usascii" => Self::Ascii,
            "latin1" | "latin" | "l1" | "iso88591" => Self::Latin1,
            "utf16" => Self::MarkedUtf16,
            "utf16le" => Self::Utf16 { is_big_endian: false },
            "utf16be" => Self::Utf16 { is_big_endian: true },
            _ => {
                let known = Encoding::for_label_no_replacement(label.as_bytes());
                Self::Other(known.ok_or_else(|| format!("the encoding `{name}` is not supported"))?)
            }
        })
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        let (encoding, bytes) = match self {
            Self::Utf8 => return Ok(lossless(bytes)),
            Self::MarkedUtf8 => return Ok(lossless(bytes).trim_start_matches(BYTE_ORDER_MARK).to_owned()),
            Self::Ascii => return Ok(bytewise(bytes)),
            Self::Latin1 => return Ok(bytes.iter().copied().map(char::from).collect()),
            Self::MarkedUtf16 => {
                let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_16LE, 0));
                (encoding, &bytes[mark_length..])
            }
            Self::Utf16 { is_big_endian: true } => (encoding_rs::UTF_16BE, bytes),
            Self::Utf16 { is_big_endian: false } => (encoding_rs::UTF_16LE, bytes),
            Self::Other(encoding) => (encoding, bytes),
        };
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        Ok(text.ok_or_else(|| format!("this is not {} text", encoding.name()))?.into_owned())
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let marked = || format!("{BYTE_ORDER_MARK}{text}");
        let ascii = |character: char| u8::try_from(character).ok().filter(u8::is_ascii).or(byte_behind(character));
        let bytes = match self {
            Self::Utf8 => Some(to_bytes(text)),
            Self::MarkedUtf8 => Some(to_bytes(&marked())),
            Self::Ascii => text.chars().map(ascii).collect(),
            Self::Latin1 => text.chars().map(|character| u8::try_from(character).ok()).collect(),
            Self::MarkedUtf16 => Some(marked().encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Self::Utf16 { is_big_endian: true } => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Self::Utf16 { is_big_endian: false } => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Self::Other(encoding) => {
                let (bytes, _, has_misfits) = encoding.encode(text);
                (!has_misfits).then(|| bytes.into_owned())
            }
        };
        bytes.ok_or_else(|| "the text has a character that its encoding lacks".into())
    }
}

/// A default for serde.
pub fn utf8() -> String {
    "utf-8".into()
}
