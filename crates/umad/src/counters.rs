//! The error counters of switch ports.

use reweave_fabric::{Fabric, Port, SwitchId};

use crate::packet::{Payload, Request, be16};
use crate::session::Patience;
use crate::{Error, Subnet};

/// The counters of one port that tell of a bad link. Each sticks at its maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// SymbolErrorCounter.
    pub symbol_errors: u16,
    /// LinkErrorRecoveryCounter.
    pub recoveries: u8,
    /// LinkDownedCounter.
    pub downed: u8,
    /// PortRcvErrors.
    pub receive_errors: u16,
    /// LocalLinkIntegrityErrors, which has four bits.
    pub integrity_errors: u8,
}

impl From<Payload> for Counters {
    fn from(bytes: Payload) -> Self {
        Self {
            symbol_errors: be16(&bytes, 4),
            recoveries: bytes[6],
            downed: bytes[7],
            receive_errors: be16(&bytes, 8),
            integrity_errors: bytes[19] >> 4,
        }
    }
}

impl Subnet {
    /// The counters of each port, never cleared. These packets are routed by LID, so they need
    /// working tables.
    ///
    /// # Errors
    /// If the local port fails.
    pub fn counters(
        &mut self,
        fabric: &Fabric,
        ports: &[(SwitchId, Port)],
    ) -> Result<Vec<Option<Counters>>, Error> {
        let requests = ports.iter().map(|&(switch, port)| {
            let address = fabric.switch(switch).address;
            (!address.provisional).then(|| Request::counters(address.lid, port))
        });
        // A counter that is missed is only seen one round later.
        let patience = Patience {
            retries: 0,
            ..self.session.patience
        };
        self.ask_some(requests.collect(), patience)
    }
}
