//! What the subnet manager is doing, told from its count of packets and its reads of the file.
//!
//! OpenSM is a writer too. A sweep that has read an older file can undo a newer stage, so a stage
//! counts only when no such sweep is left: OpenSM has opened the newer file, or it has sent nothing
//! for a while since it last read one.

use std::time::Duration;

use reweave_umad::Master;

use crate::{Error, FabricIo, TablesFile, Uptake};

#[derive(Clone, Debug, Default)]
pub(crate) struct Sweeps {
    pub(crate) master: Option<Master>,
    pub(crate) uptake: Uptake,
    /// When it was last seen to send or to read. `None` before the first look.
    stirred: Option<Duration>,
    still: bool,
    /// The last read that it has been still after.
    digested: Option<u64>,
    /// The packets that it has sent since it was last still.
    sent: u32,
    /// Whether it may have written or cleared something since that was last asked.
    swept: bool,
}

impl Sweeps {
    /// Takes another look. Returns whether a heavy sweep has just begun, which it does for a reason.
    pub(crate) fn look(
        &mut self,
        now: Duration,
        (io, file): (&mut dyn FabricIo, &mut dyn TablesFile),
        quiet: Duration,
        switches: usize,
    ) -> Result<bool, Error> {
        let uptake = file.uptake(self.master.map(|master| master.port));
        let mut master = io.master()?;
        if let (Some(new), Some(old)) = (&mut master, self.master) {
            // An OpenSM that is too busy to answer, or dead, has sent nothing that we know of.
            new.activity = new
                .activity
                .or(old.activity.filter(|_| old.port == new.port));
        }
        let first = self.stirred.is_none();
        let read = uptake.reads != self.uptake.reads;
        if first || read || uptake.reading || master != self.master {
            self.stirred = Some(now);
        }
        // A light sweep asks each switch one thing, and a heavy one asks about every port.
        let light = 2 * switches as u32 + 2;
        let was_light = self.sent <= light;
        let activity = |master: Option<Master>| master.and_then(|m| m.activity).unwrap_or(0);
        if !first {
            let sent = activity(master).wrapping_sub(activity(self.master));
            self.sent = self.sent.saturating_add(sent);
        }
        let began = was_light && self.sent > light;
        self.swept |= began || (read && !first);
        (self.master, self.uptake) = (master, uptake);

        self.still = self.stirred.is_some_and(|then| now >= then + quiet);
        if self.still {
            (self.digested, self.sent) = (Some(uptake.reads), 0);
        }
        Ok(began)
    }

    /// Whether, at the last look, nothing older than the file in place could still be written.
    pub(crate) fn none_is_stale(&self) -> bool {
        let Uptake {
            in_place,
            reading,
            reads,
            current,
        } = self.uptake;
        in_place && (current || !reading && self.digested == Some(reads))
    }

    pub(crate) fn is_still(&self) -> bool {
        self.still
    }

    /// Whether a sweep has ended since this was last true.
    pub(crate) fn take_ended(&mut self) -> bool {
        self.still && std::mem::take(&mut self.swept)
    }
}
