//! Public IDs: a 64-bit key in disguise, such as `user_6ssr9kysf5nk1gqzkny28w5x71`.
//!
//! The text reveals neither when its row was made nor how many there are. A forged one, or an
//! order's given for a user's, is refused before any query. All this needs no daemon.
//!
//! ```
//! let key = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
//! let users = idgen::public::Codec::new("user", [key])?;
//! assert_eq!(users.encode(0), "user_6ssr9kysf5nk1gqzkny28w5x71");
//! assert_eq!(users.decode("user_6ssr9kysf5nk1gqzkny28w5x71"), Ok(0));
//! # Ok::<(), idgen::public::ConfigError>(())
//! ```

#[cfg(feature = "serde")]
mod typed;

use std::{env, error, fmt};

use hmac::{Hmac, Mac};
#[cfg(feature = "serde")]
#[doc(hidden)]
// It is for `public_id!`, whose caller may know serde by another name or not at all.
pub use serde;
use sha2::Sha256;

use crate::number;

const KEYS_VARIABLE: &str = "IDGEN_PUBLIC_KEYS";
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const DIGIT_COUNT: usize = 26;

/// What a hash is for, which is its first byte.
const TAG: u8 = 1;
const MASK: u8 = 2;

type Keyed = Hmac<Sha256>;

/// Turns the IDs of one kind of row into public IDs, and back.
#[derive(Clone)]
pub struct Codec {
    prefix: String,
    keys: Vec<Keyed>,
}

/// Why a text was refused. To a visitor, each should be the same 404.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// It is the public ID of another kind of row.
    WrongPrefix,
    /// It is forged, mistyped, or made with a key that the codec lacks.
    WrongTag,
    /// It does not have the form of a public ID.
    Malformed,
}

/// A missing or bad key or prefix, which is never a visitor's fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError(String);

impl Codec {
    /// Makes a codec from keys of 64 hexadecimal digits. The first encodes, and all decode.
    pub fn new(
        prefix: &str,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, ConfigError> {
        Self::with_keys(prefix, keys, "the list of keys")
    }

    /// Makes a codec from the keys in `IDGEN_PUBLIC_KEYS`, which commas or white space separate.
    pub fn from_env(prefix: &str) -> Result<Self, ConfigError> {
        let list = env::var_os(KEYS_VARIABLE).unwrap_or_default();
        let list = list.to_string_lossy();
        Self::with_keys(prefix, list.split(',').flat_map(str::split_whitespace), KEYS_VARIABLE)
    }

    fn with_keys(
        prefix: &str,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
        source: &str,
    ) -> Result<Self, ConfigError> {
        // The message leaves the prefix out, since it could be a key in the wrong place.
        if !is_prefix(prefix) {
            let rule = "1 to 63 lower-case letters and underscores, with a letter at each end";
            return Err(ConfigError(format!("the prefix of a public ID must have {rule}")));
        }
        let wrong = |flaw| ConfigError(format!("{flaw}; make one with `idgen public keygen`"));
        let read = |(key, place): (_, usize)| {
            parse_key(key)
                .ok_or_else(|| wrong(format!("key {place} in {source} is not 64 hex digits")))
        };
        let keys: Vec<_> = keys.into_iter().zip(1..).map(read).collect::<Result<_, _>>()?;
        if keys.is_empty() {
            return Err(wrong(format!("{source} holds no key for public IDs")));
        }
        Ok(Self { prefix: prefix.to_owned(), keys })
    }

    /// Returns the public ID, which is always the same for one ID, prefix and key.
    pub fn encode(&self, id: u64) -> String {
        let key = &self.keys[0];
        let tag = self.hash(key, TAG, id);
        let bits = u128::from(tag) << 64 | u128::from(id ^ self.hash(key, MASK, tag));
        let digit = |place| char::from(DIGITS[(bits >> (5 * place)) as usize % DIGITS.len()]);
        self.prefix.chars().chain(['_']).chain((0..DIGIT_COUNT).rev().map(digit)).collect()
    }

    /// Returns the ID that a public ID stands for.
    pub fn decode(&self, text: &str) -> Result<u64, DecodeError> {
        let (prefix, bits) = parse(text).ok_or(DecodeError::Malformed)?;
        if prefix != self.prefix {
            return Err(DecodeError::WrongPrefix);
        }
        let (tag, body) = ((bits >> 64) as u64, bits as u64);
        let open = |key| {
            let id = body ^ self.hash(key, MASK, tag);
            // This compares in constant time.
            self.mac(key, TAG, id).verify_truncated_left(&tag.to_be_bytes()).is_ok().then_some(id)
        };
        self.keys.iter().find_map(open).ok_or(DecodeError::WrongTag)
    }

    fn hash(&self, key: &Keyed, purpose: u8, value: u64) -> u64 {
        number(&self.mac(key, purpose, value).finalize().into_bytes()[..8])
    }

    fn mac(&self, key: &Keyed, purpose: u8, value: u64) -> Keyed {
        let parts = [&[purpose], self.prefix.as_bytes(), &[0], &value.to_be_bytes()];
        parts.into_iter().fold(key.clone(), Mac::chain_update)
    }
}

/// Splits a public ID into its prefix and its 128 bits.
fn parse(text: &str) -> Option<(&str, u128)> {
    let (prefix, digits) = text.rsplit_once('_')?;
    if !is_prefix(prefix) || digits.len() != DIGIT_COUNT {
        return None;
    }
    let add = |bits: u128, digit| {
        Some(bits.checked_mul(32)? | DIGITS.iter().position(|&known| known == digit)? as u128)
    };
    Some((prefix, digits.bytes().try_fold(0, add)?))
}

fn is_prefix(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        && text.trim_matches('_') == text
}

fn parse_key(text: impl AsRef<str>) -> Option<Keyed> {
    let digits = text.as_ref().chars().map(|digit| digit.to_digit(16));
    let digits = digits.collect::<Option<Vec<_>>>().filter(|digits| digits.len() == 64)?;
    let bytes: Vec<_> = digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect();
    Keyed::new_from_slice(&bytes).ok()
}

/// Leaves the keys out.
impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Codec").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WrongPrefix => "this is the public ID of another kind of thing",
            Self::WrongTag => "this public ID is mistyped, forged or made with another key",
            Self::Malformed => {
                "a public ID is a prefix, an underscore and 26 lower-case characters"
            }
        })
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for DecodeError {}

impl error::Error for ConfigError {}
