/// Defines a type for the IDs of one kind of row, which is a `u64` inside the program and a
/// [public ID](crate::public) to serde, `Display` and `FromStr`.
///
/// ```no_run
/// idgen::public_id!(pub UserId, "user");
///
/// UserId::codec()?; // at the start, so that a program without a key ends there
/// assert_eq!(UserId(7).to_string().parse(), Ok(UserId(7)));
/// # Ok::<(), idgen::public::ConfigError>(())
/// ```
///
/// The keys are read from `IDGEN_PUBLIC_KEYS` at first use. A third argument gives them instead, in
/// the form that [`Codec::new`](crate::public::Codec::new) takes.
///
/// # Panics
///
/// Every conversion panics if `codec` gives an error. Were that a serde error, a web framework
/// would report the missing key as its visitor's mistake.
#[macro_export]
macro_rules! public_id {
    ($(#[$attribute:meta])* $visibility:vis $name:ident, $prefix:literal) => {
        $crate::public_id!(@define $(#[$attribute])* $visibility $name, $crate::public::Codec::from_env($prefix));
    };
    ($(#[$attribute:meta])* $visibility:vis $name:ident, $prefix:literal, $keys:expr) => {
        $crate::public_id!(@define $(#[$attribute])* $visibility $name, $crate::public::Codec::new($prefix, $keys));
    };
    (@define $(#[$attribute:meta])* $visibility:vis $name:ident, $codec:expr) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub u64);

        // The block keeps these imports from the caller, and hides any `Result` of the caller's own.
        const _: () = {
            use ::std::result::Result;
            use $crate::public::serde::{de, Deserialize, Deserializer, Serialize, Serializer};
            use $crate::public::{Codec, ConfigError, DecodeError};

            impl $name {
                /// Returns this type's codec, or what is wrong with its keys or prefix.
                pub fn codec() -> Result<&'static Codec, ConfigError> {
                    static CODEC: ::std::sync::OnceLock<Result<Codec, ConfigError>> =
                        ::std::sync::OnceLock::new();
                    CODEC.get_or_init(|| $codec).as_ref().map_err(Clone::clone)
                }

                fn codec_or_panic() -> &'static Codec {
                    Self::codec().unwrap_or_else(|error| panic!("{error}"))
                }
            }

            impl ::std::fmt::Display for $name {
                fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                    f.pad(&Self::codec_or_panic().encode(self.0))
                }
            }

            impl ::std::str::FromStr for $name {
                type Err = DecodeError;

                fn from_str(text: &str) -> Result<Self, DecodeError> {
                    Self::codec_or_panic().decode(text).map(Self)
                }
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    serializer.collect_str(self)
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
                }
            }
        };
    };
}
