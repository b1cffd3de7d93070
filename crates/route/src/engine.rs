//! The engines by name, and what a caller can ask of them.

use std::fmt;
use std::str::FromStr;

use reweave_prove::Scope;

/// A way to compute tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// For a K-ary N-bridge: dimension order, with the planes sharing the destinations.
    Bridge,
    /// For a fat tree, regular or not, and for a two-way fat tree.
    FatTree,
    /// For a hypercube, a mesh or a HyperX.
    DimensionOrder,
    /// For any graph.
    General,
}

impl Engine {
    /// Every engine.
    pub const ALL: &[Self] = &[
        Self::Bridge,
        Self::FatTree,
        Self::DimensionOrder,
        Self::General,
    ];

    /// The name by which the command line and JSON know it.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Bridge => "bridge",
            Self::FatTree => "fattree",
            Self::DimensionOrder => "dor",
            Self::General => "general",
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Engine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|engine| engine.name() == text);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|engine| engine.name()).collect();
            format!(
                "no engine is called {text:?}; there are {}",
                names.join(", ")
            )
        })
    }
}

/// What to ask of [`route`](crate::route).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub(crate) engine: Option<Engine>,
    pub(crate) scope: Scope,
}

impl Options {
    /// Insists on one engine. With none, the wiring decides.
    #[must_use]
    pub fn engine(self, engine: Option<Engine>) -> Self {
        Self { engine, ..self }
    }

    /// Sets whose paths must be free of deadlock.
    #[must_use]
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}
