//! Typed identifiers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The globally unique id of a node, a port or a chassis.
///
/// Its text and JSON form is `0x` and 16 hex digits, since a JSON number cannot hold 64 bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

impl fmt::Debug for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Guid {
    type Err = std::num::ParseIntError;

    /// Reads hex digits, bare or after `0x` or ibnetdiscover's `S-`, `H-` or `R-`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let prefixes = ["0x", "0X", "S-", "H-", "R-"];
        let digits = prefixes.iter().find_map(|p| text.strip_prefix(p));
        u64::from_str_radix(digits.unwrap_or(text), 16).map(Self)
    }
}

impl Serialize for Guid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Guid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse()
            .map_err(|_| serde::de::Error::custom(format!("{text:?} is not a GUID")))
    }
}

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(
            Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl $name {
            /// The number as an index into a flat array.
            #[inline]
            #[must_use]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number! {
    /// A local identifier: the address by which switches forward.
    Lid(u16)
}
number! {
    /// A port number. Port 0 of a switch is the switch itself.
    Port(u8)
}
number! {
    /// A switch's position in GUID order.
    SwitchId(u32)
}
number! {
    /// An adapter's position in port GUID order.
    AdapterId(u32)
}
number! {
    /// A channel's position, in order of the switch and then the port that it leaves.
    ChannelId(u32)
}

impl Lid {
    /// No address.
    pub const NONE: Self = Self(0);
    /// The highest unicast LID, and so the number of them.
    pub const MAX: Self = Self(0xbfff);
    /// The LIDs in one block, the unit in which InfiniBand writes tables.
    pub const BLOCK: usize = 64;

    /// Whether a forwarding table can hold this LID.
    #[must_use]
    pub const fn is_unicast(self) -> bool {
        self.0 != 0 && self.0 <= Self::MAX.0
    }

    /// The number of the block that holds this LID.
    #[must_use]
    pub const fn block(self) -> usize {
        self.index() / Self::BLOCK
    }
}

impl Port {
    /// The switch's own management port.
    pub const SELF: Self = Self(0);
    /// The highest port that a table can name.
    pub const MAX: Self = Self(254);
    /// The table entry for "no route": the packet is dropped.
    pub const NONE: Self = Self(255);
}
