//! The widths of the fields at each level.

/// The levels that the header's Level field can name.
pub(crate) const LEVELS: usize = 32;

/// No subtree has more hosts, so that a list's Width field can describe any of them.
const MOST_HOSTS: u32 = 1 << 31;

/// The bits that tell `values` values apart.
#[inline]
pub(crate) fn width(values: u32) -> u32 {
    u32::BITS - values.saturating_sub(1).leading_zeros()
}

/// What all subtrees of one level have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tier {
    /// The most branches of a switch; 0 at a level that cannot exist.
    pub(crate) fan: u32,
    /// The most hosts of a subtree.
    pub(crate) span: u32,
    /// The unit in which a bit string states its length; 0 where all subtrees have `span` hosts,
    /// so that regions need not say how large they are.
    pub(crate) grain: u32,
    /// Whether this is the top of a fat tree, whose free ports may get subtrees later.
    open: bool,
    pub(crate) branch_bits: u32,
    pub(crate) count_bits: u32,
    pub(crate) length_bits: u32,
}

impl Tier {
    pub(crate) fn new(fan: u32, span: u32, grain: u32) -> Self {
        Self {
            fan,
            span,
            grain,
            open: false,
            branch_bits: width(fan),
            count_bits: width(fan.saturating_sub(1)),
            length_bits: span.checked_div(grain).map_or(0, width),
        }
    }

    /// The top of a fat tree with room for `fan` subtrees of `grain` hosts.
    pub(crate) fn open(fan: u32, grain: u32) -> Self {
        Self {
            open: true,
            ..Self::new(fan, fan * grain, grain)
        }
    }

    /// Whether a subtree of `hosts` may be named as a whole. One that can still grow may not, since
    /// the header would then reach hosts that its sender never meant.
    #[inline]
    pub(crate) fn has_whole(&self, hosts: u32) -> bool {
        hosts > 0 && (!self.open || hosts == self.span)
    }

    #[inline]
    pub(crate) fn is_sized(&self) -> bool {
        self.grain != 0
    }
}

/// The widths of a header's fields at each level: one table, the same in every switch.
///
/// A header means the same on any two trees that have equal geometries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Geometry {
    tiers: [Tier; LEVELS],
}

impl Geometry {
    /// Takes the tiers from the bottom up. A regular tree can double by gaining a level, so the
    /// table goes on above it.
    pub(crate) fn new(given: &[Tier]) -> Self {
        let mut tiers = [Tier::default(); LEVELS];
        tiers[..given.len()].copy_from_slice(given);
        for level in given.len().max(1)..LEVELS {
            let below = tiers[level - 1];
            if below.fan > 0 && !below.is_sized() && below.span <= MOST_HOSTS / 2 {
                tiers[level] = Tier::new(2, below.span * 2, 0);
            }
        }
        Self { tiers }
    }

    pub(crate) fn has(&self, level: u32) -> bool {
        self.tiers.get(level as usize).is_some_and(|t| t.fan > 0)
    }

    #[inline]
    pub(crate) fn tier(&self, level: u32) -> &Tier {
        &self.tiers[level as usize % LEVELS]
    }
}
