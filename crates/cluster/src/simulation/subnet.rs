//! The switches as one host reaches them, and the OpenSM on each host.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use reweave_fabric::{Fabric, Guid, Lid, Port, SwitchId, Tables};
use reweave_manager::sandbox::Sandbox;
use reweave_manager::umad::{Block, Counters, Features, Master, Pulse, Sighting};
use reweave_manager::{Error, FabricIo, Ports, TablesFile, Uptake};
use reweave_prove::Certificate;

use crate::lease::Time;

pub(super) type Blocks = BTreeMap<(Guid, usize), [u8; Lid::BLOCK]>;

const SWEEP: Time = Time::from_millis(120);

pub(super) fn port_of(host: usize) -> Guid {
    Guid(0x100 + host as u64)
}

fn blocks(fabric: &Fabric, tables: &Tables, blocks: impl Iterator<Item = Block>) -> Blocks {
    let block = |Block { number, switch }| {
        (
            (fabric.switch(switch).guid, number),
            tables.block(switch, number),
        )
    };
    blocks.map(block).collect()
}

/// It reads its file when a sweep begins, and writes what differs from its own copy when that ends.
#[derive(Debug, Default)]
pub(super) struct OpenSm {
    pub(super) file: Blocks,
    pub(super) must_sweep: bool,
    copy: Blocks,
    sweep: Option<(Time, Blocks)>,
    uptake: Uptake,
}

impl OpenSm {
    /// Only the master is run. Returns what it writes now.
    pub(super) fn run(&mut self, now: Time) -> Blocks {
        if self.sweep.is_none() && std::mem::take(&mut self.must_sweep) {
            self.sweep = Some((now + SWEEP, self.file.clone()));
            (self.uptake.reading, self.uptake.current) = (true, true);
        }
        let Some((_, mut read)) = self.sweep.take_if(|(end, _)| now >= *end) else {
            return Blocks::new();
        };
        (self.uptake.reading, self.uptake.reads) = (false, self.uptake.reads + 1);
        read.retain(|&place, ports| self.copy.insert(place, *ports) != Some(*ports));
        read
    }
}

pub(super) struct File(pub(super) Arc<Mutex<OpenSm>>);

impl TablesFile for File {
    fn put(&mut self, certificate: &dyn Certificate) -> Result<(), Error> {
        let (fabric, mut opensm) = (certificate.fabric(), self.0.lock().unwrap());
        let of_switch =
            |switch| (0..=fabric.top_lid().block()).map(move |number| Block { number, switch });
        opensm.file = blocks(
            fabric,
            certificate.tables(),
            fabric.switch_ids().flat_map(of_switch),
        );
        opensm.uptake.current = false;
        Ok(())
    }

    fn reload(&mut self) -> Result<(), Error> {
        self.0.lock().unwrap().must_sweep = true;
        Ok(())
    }

    fn uptake(&mut self, _master: Option<Guid>) -> Uptake {
        Uptake {
            in_place: true,
            ..self.0.lock().unwrap().uptake
        }
    }
}

/// A host's port. A batch is checked once and then left in `sent`, for the simulation to land when
/// it likes: the worst that the check before every packet of the real port allows.
pub(super) struct LocalPort {
    pub(super) switches: Sandbox,
    pub(super) host: usize,
    pub(super) master: usize,
    pub(super) sent: Arc<Mutex<Blocks>>,
}

impl FabricIo for LocalPort {
    fn survey(&mut self, thorough: bool) -> Result<Sighting, Error> {
        let mut sighting = self.switches.survey(thorough)?;
        sighting.local_port = port_of(self.host);
        Ok(sighting)
    }

    fn poll(&mut self) -> Result<Pulse, Error> {
        self.switches.poll()
    }

    fn master(&mut self) -> Result<Option<Master>, Error> {
        let (port, activity) = (port_of(self.master), Some(0));
        Ok(Some(Master { port, activity }))
    }

    fn read(&mut self, fabric: &Fabric, blocks: &[Block]) -> Result<Vec<Ports>, Error> {
        self.switches.read(fabric, blocks)
    }

    fn write(
        &mut self,
        stage: &dyn Certificate,
        batch: &[Block],
        permit: &dyn Fn() -> bool,
    ) -> Result<(), Error> {
        if permit() {
            *self.sent.lock().unwrap() =
                blocks(stage.fabric(), stage.tables(), batch.iter().copied());
        }
        Ok(())
    }

    fn counters(
        &mut self,
        fabric: &Fabric,
        ports: &[(SwitchId, Port)],
    ) -> Result<Vec<Option<Counters>>, Error> {
        self.switches.counters(fabric, ports)
    }

    fn features(&mut self, fabric: &Fabric) -> Result<Features, Error> {
        self.switches.features(fabric)
    }
}
