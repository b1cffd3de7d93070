//! A run's outcome, with names for its ids.

use reweave_fabric::{AdapterId, ChannelId, Endpoint, Fabric, Guid, Port};
use reweave_sim::{Experiment, Outcome, Reason, Simulation, Switching};
use serde::Serialize;

/// What was simulated.
#[derive(Serialize)]
pub(super) struct Setting {
    pub(super) router: String,
    pub(super) traffic: String,
    pub(super) switching: &'static str,
    pub(super) buffer: u32,
    pub(super) packet: u32,
    pub(super) seed: u64,
    pub(super) warmup: u64,
}

impl Setting {
    pub(super) fn new(router: &str, experiment: &Experiment, simulation: &Simulation) -> Self {
        Self {
            router: router.to_owned(),
            traffic: experiment.traffic.to_string(),
            switching: match experiment.model.switching {
                Switching::CutThrough => "cut-through",
                _ => "wormhole",
            },
            buffer: experiment.model.buffer,
            packet: experiment.model.packet,
            seed: experiment.seed,
            warmup: simulation.warmup(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Simulated {
    #[serde(flatten)]
    pub(super) setting: Setting,
    pub(super) deadlock: bool,
    pub(super) seconds: f64,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
    pub(super) deadlock_cycle: Vec<Waiting>,
    pub(super) drops: Vec<Place>,
    pub(super) channels: Vec<Loaded>,
    #[serde(skip)]
    pub(super) prints_series: bool,
}

/// A packet of a deadlock, which waits for the buffer of the next.
#[derive(Serialize)]
pub(super) struct Waiting {
    pub(super) source: String,
    pub(super) destination: String,
    #[serde(flatten)]
    pub(super) channel: Named,
    pub(super) vc: u8,
}

#[derive(Serialize)]
pub(super) struct Place {
    pub(super) switch: String,
    guid: Guid,
    pub(super) port: Option<Port>,
    pub(super) reason: Reason,
    pub(super) packets: u64,
    flits: u64,
}

#[derive(Serialize)]
pub(super) struct Loaded {
    #[serde(flatten)]
    pub(super) channel: Named,
    pub(super) load: f64,
}

/// A channel.
#[derive(Serialize)]
pub(super) struct Named {
    pub(super) from: String,
    guid: Guid,
    pub(super) port: Port,
    pub(super) to: String,
}

impl Named {
    fn new(fabric: &Fabric, id: ChannelId) -> Self {
        let channel = fabric.channel(id);
        Self {
            from: fabric.name(Endpoint::Switch(channel.from)),
            guid: fabric.switch(channel.from).guid,
            port: channel.port,
            to: fabric.name(Endpoint::Switch(channel.to)),
        }
    }
}

impl Simulated {
    pub(super) fn new(
        fabric: &Fabric,
        setting: Setting,
        outcome: Outcome,
        seconds: f64,
        prints_series: bool,
    ) -> Self {
        let host = |id: AdapterId| fabric.name(Endpoint::Adapter(id));
        let waiters = outcome.deadlock.iter().flat_map(|found| &found.waiters);
        let waiters = waiters.map(|waiter| Waiting {
            source: host(waiter.from),
            destination: host(waiter.to),
            channel: Named::new(fabric, waiter.channel),
            vc: waiter.vc,
        });
        let drops = outcome.drops.iter().map(|place| Place {
            switch: fabric.name(Endpoint::Switch(place.switch)),
            guid: fabric.switch(place.switch).guid,
            port: place.port,
            reason: place.reason,
            packets: place.packets,
            flits: place.flits,
        });
        let channels = fabric.channel_ids().zip(&outcome.channel_loads);
        let channels = channels.map(|(id, &load)| Loaded {
            channel: Named::new(fabric, id),
            load,
        });
        Self {
            setting,
            deadlock: outcome.deadlock.is_some(),
            seconds,
            deadlock_cycle: waiters.collect(),
            drops: drops.collect(),
            channels: channels.collect(),
            outcome,
            prints_series,
        }
    }
}
