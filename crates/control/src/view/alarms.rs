//! What is wrong with the fabric itself, and beyond any plan.

use std::collections::BTreeSet;

use reweave_fabric::{Endpoint, Fabric, Part, State};
use reweave_subnet::Sighting;

use super::View;
use crate::event::{counted, listed};
use crate::journal::{AlarmKind, Journal};

/// Raises or clears the alarms for devices that do not answer and for hosts that are out of reach.
/// A manager that is cut off knows nothing of the hosts beyond, and has its `sight` alarm.
pub(crate) fn raise_alarms(view: &View, sighting: &Sighting, journal: &mut Journal) {
    let fabric = view.fabric();
    let silent = silent_devices(fabric, sighting);
    let refused = silent.as_ref().filter(|_| sighting.keyed).map(|text| {
        format!("{text}; a wrong M_Key looks so, and is sent ever more rarely until the key file changes")
    });
    journal.alarm(AlarmKind::Keys, refused);
    journal.alarm(AlarmKind::Silent, silent);
    let split = hosts_out_of_reach(fabric).filter(|_| !view.is_cut_off());
    journal.alarm(AlarmKind::Split, split);
}

fn silent_devices(fabric: &Fabric, sighting: &Sighting) -> Option<String> {
    let describe = |guid| Some(fabric.describe(Part::Switch(fabric.switch_by_guid(guid)?)));
    let switches = sighting.silent.iter().filter_map(|&guid| describe(guid));
    let unexplored = sighting.unexplored.iter().filter_map(|&(guid, port)| {
        Some(format!("the device at port {port} of {}", describe(guid)?))
    });
    let mut silent = switches.chain(unexplored);
    let first = silent.next()?;
    Some(match silent.count() {
        0 => format!("no answer from {first}, although its link is up"),
        more => format!("no answer from {first} and {more} more, although their links are up"),
    })
}

fn hosts_out_of_reach(fabric: &Fabric) -> Option<String> {
    let lost = fabric.adapter_ids().filter(|&a| {
        fabric.state(Part::Adapter(a)) == State::Up
            && !fabric.adapter_is_live(a)
            && fabric.adapter(a).is_host()
    });
    let homes = lost.filter_map(|adapter| fabric.home(Endpoint::Adapter(adapter)));
    let homes: Vec<Part> = homes.map(|(switch, _)| Part::Switch(switch)).collect();
    let switches: BTreeSet<Part> = homes.iter().copied().collect();
    (!homes.is_empty()).then(|| {
        let hosts = counted(homes.len(), "host");
        format!("{hosts} out of reach on {}", listed(fabric, switches))
    })
}
