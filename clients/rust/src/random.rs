//! UUIDs, ObjectIDs and tokens, which are unique by chance and so need no daemon.

use std::ffi::c_int;
use std::sync::Mutex;
use std::time::UNIX_EPOCH;
use std::{array, fmt, io};

use crate::fork::PerProcess;
use crate::{lock, Error, Result};

const UUID7_COUNTER_BITS: u32 = 42;
const OBJECT_ID_COUNTERS: u32 = 1 << 24;

const ALPHABETS: [(&str, &str); 5] = [
    ("base62", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"),
    ("base64url", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"),
    ("base32", "0123456789abcdefghjkmnpqrstvwxyz"),
    ("digits", "0123456789"),
    (
        "printable",
        r##"!"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~"##,
    ),
];

/// A forked child finds a new one, so it shares no bytes and no counter with its parent.
static GENERATOR: PerProcess<Mutex<Generator>> = PerProcess::empty();

/// A UUID, displayed in lower case with hyphens. `uuid::Uuid::from_bytes` takes its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

/// A BSON ObjectID, displayed as 24 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub [u8; 12]);

impl From<[u8; 16]> for Uuid {
    fn from(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }
}

impl From<[u8; 12]> for ObjectId {
    fn from(bytes: [u8; 12]) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(i, byte)| match i {
            4 | 6 | 8 | 10 => write!(f, "-{byte:02x}"),
            _ => write!(f, "{byte:02x}"),
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[inline]
pub fn uuid4() -> Uuid {
    let bits = u128::from_ne_bytes(lock(GENERATOR.get()).entropy.take());
    Uuid((bits & !(0xF << 76 | 3 << 62) | 4 << 76 | 2 << 62).to_be_bytes())
}

#[inline]
pub fn uuid7() -> Uuid {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    lock(GENERATOR.get()).uuid7(now.as_millis() as u64)
}

#[inline]
pub fn object_id() -> ObjectId {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    lock(GENERATOR.get()).object_id(now.as_secs())
}

/// Checks the form of a token, and returns a function that makes one.
#[inline]
pub fn token_maker(length: u8, alphabet: Option<&str>) -> Result<impl Fn() -> String> {
    if !(16..=128).contains(&length) {
        let message = format!("a token has 16 to 128 characters, not {length}");
        return Err(Error::InvalidArgument(message));
    }
    let name = alphabet.filter(|name| !name.is_empty()).unwrap_or("base62");
    let Some(&(_, characters)) = ALPHABETS.iter().find(|known| known.0.eq_ignore_ascii_case(name))
    else {
        return Err(Error::BadRequest(format!(
            "\"{name:.40}\" is not an alphabet: use base62, base64url, base32, digits or printable"
        )));
    };
    Ok(move || lock(GENERATOR.get()).token(length.into(), characters.as_bytes()))
}

pub fn many<T>(count: usize, make: impl Fn() -> T) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| {
        Error::InvalidArgument(format!("{count} values do not fit in memory; ask for fewer"))
    })?;
    values.resize_with(count, make);
    Ok(values)
}

/// Its times never go back, since the counters of an earlier time are forgotten.
struct Generator {
    /// The millisecond of the latest UUIDv7, followed by its counter.
    uuid7: u128,
    second: u64,
    /// The 5 random bytes of an ObjectID, and the 3 of its counter.
    process: u64,
    counter: u32,
    /// How many counters have been taken under this second and these 5 bytes.
    used: u32,
    entropy: Entropy,
}

impl Default for Generator {
    fn default() -> Self {
        let mut entropy = Entropy { left: 0, bytes: [0; 256] };
        let process = u64::from_ne_bytes(entropy.take());
        let counter = u32::from_ne_bytes(entropy.take());
        Self { uuid7: 0, second: 0, process, counter, used: 0, entropy }
    }
}

impl Generator {
    #[inline]
    fn uuid7(&mut self, now_ms: u64) -> Uuid {
        let random = u128::from_ne_bytes(self.entropy.take());
        let start = u128::from(now_ms) << UUID7_COUNTER_BITS;
        // A new counter has its top bit clear. One that overflows carries into the millisecond.
        let fresh = start | random >> (128 - UUID7_COUNTER_BITS + 1);
        self.uuid7 = if start > self.uuid7 { fresh } else { self.uuid7 + 1 };
        let ms = self.uuid7 >> UUID7_COUNTER_BITS;
        let (high, low) = (self.uuid7 >> 30 & 0xFFF, self.uuid7 & 0x3FFF_FFFF);
        let bits = ms << 80 | 7 << 76 | high << 64 | 2 << 62 | low << 32 | random & 0xFFFF_FFFF;
        Uuid(bits.to_be_bytes())
    }

    #[inline]
    fn object_id(&mut self, now: u64) -> ObjectId {
        if now > self.second {
            (self.second, self.used) = (now, 0);
        } else if self.used == OBJECT_ID_COUNTERS {
            // Unlike new random bytes, the next higher ones cannot be any that this process has used.
            (self.process, self.used) = (self.process.wrapping_add(1), 0);
        }
        self.counter = self.counter.wrapping_add(1) % OBJECT_ID_COUNTERS;
        self.used += 1;
        let rest = self.process << 24 | u64::from(self.counter);
        let bytes = (u128::from(self.second) << 96 | u128::from(rest) << 32).to_be_bytes();
        ObjectId(array::from_fn(|i| bytes[i]))
    }

    #[inline]
    fn token(&mut self, length: usize, characters: &[u8]) -> String {
        // The bytes beyond the last whole multiple of the alphabet would favour its first characters.
        let usable = 256 - 256 % characters.len();
        let mut token = String::with_capacity(length);
        while token.len() < length {
            let [byte] = self.entropy.take().map(usize::from);
            if byte < usable {
                token.push(characters[byte % characters.len()].into());
            }
        }
        token
    }
}

/// Bytes from the system's secure generator, for which the standard library has no stable call.
struct Entropy {
    left: usize,
    /// The most that `getentropy` gives.
    bytes: [u8; 256],
}

impl Entropy {
    #[inline]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        if self.left < N {
            self.refill();
        }
        self.left -= N;
        array::from_fn(|i| self.bytes[self.left + i])
    }

    #[cold]
    fn refill(&mut self) {
        extern "C" {
            fn getentropy(bytes: *mut u8, size: usize) -> c_int;
        }
        // SAFETY: the pointer and the size come from one array.
        let result = unsafe { getentropy(self.bytes.as_mut_ptr(), self.bytes.len()) };
        assert!(result == 0, "the system gives no random bytes: {}", io::Error::last_os_error());
        self.left = self.bytes.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_uuid7_counter_carries_into_the_millisecond() {
        let uuid7 = (6 << UUID7_COUNTER_BITS) - 2;
        let mut generator = Generator { uuid7, ..Generator::default() };
        assert!(generator.uuid7(5).to_string().starts_with("00000000-0005-7fff-bfff-ffff"));
        assert!(generator.uuid7(5).to_string().starts_with("00000000-0006-7000-8000-0000"));
    }

    #[test]
    fn object_ids_do_not_repeat_when_a_second_has_used_every_counter() {
        let mut generator = Generator::default();
        let first = generator.object_id(5);
        generator.counter += OBJECT_ID_COUNTERS - 2;
        generator.used += OBJECT_ID_COUNTERS - 2;
        assert_eq!(generator.object_id(5).0[..9], first.0[..9]);
        let wrapped = generator.object_id(4);
        assert_eq!((&wrapped.0[..4], &wrapped.0[9..]), (&first.0[..4], &first.0[9..]));
        assert_ne!(wrapped, first);
    }
}
