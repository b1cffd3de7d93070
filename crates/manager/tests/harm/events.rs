//! What can happen to the fabric, to OpenSM and to the manager. Most of it is undone a little later.

use rand::Rng;
use rand::seq::IndexedRandom;
use reweave_fabric::Lid;
use reweave_manager::OrderKind;

use crate::net::Time;
use crate::opensm::OpenSm;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Event {
    /// One of the others, chosen when it happens.
    Chance,
    Plug(usize, bool),
    /// All the cables between a switch and others.
    PlugSwitch(usize, bool),
    Power(usize, bool),
    Hang(usize, bool),
    StopOpenSm,
    StartOpenSm {
        reassigns: bool,
    },
    StopManager,
    StartManager,
    /// A manager with an empty store is started on another fabric, with this one's file.
    WrongPort,
    /// An order, with the link or the switch that it names.
    Order(Order),
    /// The scheduler says which jobs run, until the manager has heard it.
    Jobs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Drain(Named),
    Restore(Named),
    Approve,
    Rebalance,
    /// A drain that is always forced.
    Force(Named),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Named {
    Switch(usize),
    Link(usize),
}

impl Order {
    pub(crate) fn kind(self) -> OrderKind {
        match self {
            Self::Drain(_) | Self::Force(_) => OrderKind::Drain,
            Self::Restore(_) => OrderKind::Restore,
            Self::Approve => OrderKind::Approve,
            Self::Rebalance => OrderKind::Rebalance,
        }
    }
}

impl World {
    /// From a moment to several plans.
    pub(crate) fn a_while(&mut self) -> Time {
        let longest = *[30, 400, 400, 2000, 2000, 6000]
            .choose(&mut self.rng)
            .unwrap();
        self.rng.random_range(1..longest)
    }

    fn later(&mut self, event: Event) {
        let time = self.now + self.a_while() + self.a_while();
        self.schedule.insert((time, event));
    }

    /// Does something now, and undoes it later.
    fn for_a_while(&mut self, what: &str, event: impl Fn(bool) -> Event) {
        self.count(what);
        self.happen(event(false));
        self.later(event(true));
    }

    pub(crate) fn happen(&mut self, event: Event) {
        let waits = matches!(event, Event::StartOpenSm { .. }) && self.file_would_overrun();
        if event != Event::Chance && !waits {
            self.count("events");
            self.note(format_args!("{event:?}"));
        }
        match event {
            Event::Chance => self.choose(),
            Event::Plug(link, plugged) => self.net.links[link].plugged = plugged,
            Event::PlugSwitch(switch, plugged) => {
                let links = self
                    .net
                    .links_of(switch)
                    .filter(|&l| self.net.is_between_switches(l));
                for link in links.collect::<Vec<_>>() {
                    self.net.links[link].plugged = plugged;
                }
            }
            Event::Power(node, powered) => self.net.set_power(node, powered),
            Event::Hang(host, hung) => {
                self.net.nodes[host].hung = hung && self.net.link_of(host).active;
                self.told_of_hang.remove(&host);
                if let Some(opensm) = self.opensm.as_mut().filter(|_| !hung) {
                    opensm.sweep_by(self.now + 1000);
                }
            }
            Event::StopOpenSm => {
                self.uptake.reads += u64::from(self.opened.take().is_some());
                (self.opensm, self.uptake.reading) = (None, false);
            }
            Event::StartOpenSm { .. } if waits => {
                self.schedule.insert((self.now + 1000, event));
            }
            Event::StartOpenSm { reassigns } => {
                let reassigns = reassigns && !self.keeps_a_silent_host();
                self.opensm
                    .get_or_insert_with(|| OpenSm::start(self.now + 50, reassigns));
            }
            Event::StopManager => self.manager_runs = false,
            Event::StartManager | Event::WrongPort | Event::Order(_) | Event::Jobs => {
                self.for_manager.push(event)
            }
        }
        self.follow_changes();
    }

    fn choose(&mut self) {
        if self.queue.is_some() && self.rng.random_ratio(1, 3) {
            return self.change_jobs();
        }
        let net = &self.net;
        let (local, leaf) = (net.local(), net.link_of(net.local()).ends[0].0);
        let cables: Vec<usize> = (0..net.links.len())
            .filter(|&l| net.is_between_switches(l))
            .collect();
        let hosts: Vec<usize> = (local + 1..net.nodes.len())
            .filter(|&n| net.nodes[n].computes())
            .collect();
        let (cable, host) = (
            *cables.choose(&mut self.rng).unwrap(),
            *hosts.choose(&mut self.rng).unwrap(),
        );
        let switch = (leaf + self.rng.random_range(1..net.switches)) % net.switches;
        let named = if self.rng.random() {
            Named::Switch(switch)
        } else {
            Named::Link(cable)
        };
        let manager = |runs| {
            if runs {
                Event::StartManager
            } else {
                Event::StopManager
            }
        };
        let opensm = |reassigns| {
            move |runs| {
                if runs {
                    Event::StartOpenSm { reassigns }
                } else {
                    Event::StopOpenSm
                }
            }
        };
        match self.rng.random_range(0..100) {
            0..20 => self.for_a_while("cable out", |back| Event::Plug(cable, back)),
            20..28 => self.for_a_while("switch unplugged", |back| Event::PlugSwitch(switch, back)),
            28..36 => self.for_a_while("switch off", |back| Event::Power(switch, back)),
            36..46 => self.for_a_while("host off", |back| Event::Power(host, back)),
            46..49 => self.for_a_while("host hung", |back| Event::Hang(host, !back)),
            49..56 => self.for_a_while("manager cut off", |back| Event::PlugSwitch(leaf, back)),
            56..66 => self.for_a_while("manager killed", manager),
            66..70 => self.for_a_while("OpenSM killed", opensm(false)),
            70..74 => self.for_a_while("LIDs reassigned", opensm(true)),
            74..86 => self.for_a_while("drain", |back| {
                Event::Order(if back {
                    Order::Restore(named)
                } else {
                    Order::Drain(named)
                })
            }),
            86..90 => self.happen(Event::Order(Order::Approve)),
            90..92 => self.happen(Event::Order(Order::Rebalance)),
            92..97 => self.dies_in_upload = true,
            97 => self.happen(Event::WrongPort),
            _ if self.keeps_a_silent_host() => {}
            _ => self.cold_start(leaf),
        }
    }

    /// The file then has a real LID, and is not safe for an OpenSM that sees few ports. The manual
    /// names this limit, and no OpenSM is started here on too few while it holds.
    fn keeps_a_silent_host(&self) -> bool {
        let mut file = self.file.iter();
        file.any(|file| file.has_bare_lid(|lid| lid >= Lid::BLOCK))
    }

    /// Whether it has a real LID in a block above those of all ports that answer.
    fn file_would_overrun(&self) -> bool {
        let seen = (0..self.net.nodes.len()).filter(|&node| self.net.answers(node));
        let top = seen.map(|node| self.guid2lid[node]).max().unwrap_or(0);
        let mut file = self.file.iter();
        file.any(|file| file.has_bare_lid(|lid| lid / Lid::BLOCK > top / Lid::BLOCK))
    }

    /// All goes dark. OpenSM starts again with its own switch and some of the rest.
    fn cold_start(&mut self, leaf: usize) {
        self.count("cold start");
        self.happen(Event::StopManager);
        self.happen(Event::StopOpenSm);
        self.note("cold start");
        let local = self.net.local();
        (0..self.net.nodes.len()).for_each(|node| self.net.set_power(node, false));
        self.follow_changes();
        for node in 0..self.net.nodes.len() {
            let boots_slowly =
                self.net.nodes[node].computes() || node < local && self.rng.random_ratio(1, 8);
            if boots_slowly && node != local && node != leaf {
                self.later(Event::Power(node, true));
            } else {
                self.net.set_power(node, true);
            }
        }
        let reassigns = self.rng.random_ratio(1, 4);
        self.happen(Event::StartOpenSm { reassigns });
        self.later(Event::StartManager);
    }

    pub(crate) fn kill_switch_in_upload(&mut self) {
        let leaf = self.net.link_of(self.net.local()).ends[0].0;
        let next = self.opensm.as_ref().and_then(OpenSm::next_switch);
        if let Some(switch) = next.filter(|&switch| self.dies_in_upload && switch != leaf) {
            self.dies_in_upload = false;
            self.for_a_while("switch off in an upload", |back| Event::Power(switch, back));
        }
    }
}
