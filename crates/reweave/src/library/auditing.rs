//! Where an audit starts: from the wiring alone, from tables, or from sets of ports and lanes.

use reweave_audit::Auditor;

use crate::results::Verification;
use crate::{Forwarding, Network, Note, RoutedNetwork};

/// Stale tables are findings of their own.
fn warnings(notes: &[Note]) -> impl Iterator<Item = &Note> {
    (notes.iter()).filter(|note| note.is_warning() && !matches!(note, Note::Stale(_)))
}

fn tells_of_a_cut(note: &Note) -> bool {
    matches!(note, Note::File(odd) if odd.is_cut_capture())
}

impl Network {
    /// Starts an audit of the wiring. The [`Auditor`] takes cabling plans, counters and more.
    ///
    /// ```
    /// let network = reweave::Network::open("fattree:levels=2,radix=8")?;
    /// assert!(network.auditor().run()?.passed);
    /// assert!(!network.with_down("leaf(3)")?.auditor().run()?.passed);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn auditor(&self) -> Auditor<'_> {
        let auditor =
            Auditor::new(self.fabric(), self.shape()).input_warnings(warnings(&self.notes));
        match self.notes.iter().any(tells_of_a_cut) {
            true => auditor.cut_short(),
            false => auditor,
        }
    }
}

impl RoutedNetwork {
    /// As [`Network::auditor`], with the verdict on the tables.
    pub fn auditor(&self) -> Auditor<'_> {
        let _span = tracing::debug_span!("verify").entered();
        let verdict = reweave_prove::verify(&self.network.bare, &self.tables, self.network.scope);
        let auditor = self.network.auditor();
        auditor.routes(verdict, self.findings.clone())
    }
}

impl Forwarding {
    /// As [`Network::auditor`], with the verdict on every choice and lane. `verification` is that of
    /// [`Self::verify`].
    pub fn auditor(&self, verification: &Verification) -> Auditor<'_> {
        let proof = &verification.proof;
        let auditor = (self.network().auditor())
            .input_warnings(warnings(self.notes()))
            .routes(self.verdict().clone(), verification.findings.clone())
            .checked(format!("assumed: {}", proof.assumes));
        let Some(sets) = &proof.adaptive else {
            return auditor;
        };
        let cables = sets.costly_cables.iter().map(ToString::to_string);
        let removals = sets.removals.iter().map(|port| format!("take out {port}"));
        auditor.port_sets(sets.best_possible_load, cables, removals)
    }
}
