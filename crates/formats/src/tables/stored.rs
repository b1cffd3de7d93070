//! Lays a stored routing, which has a fabric of its own, on the fabric as it is now.

use reweave_fabric::{Endpoint, Fabric, Part, Peer, Routing, State};

use super::{Finding, Laid, other_fabric};
use crate::Diagnostic;

pub(super) fn lay(name: &str, stored: Routing, now: &Fabric) -> Result<Laid, Diagnostic> {
    let known = stored.fabric.clone();
    let mut laid = Laid {
        routing: stored,
        native: true,
        stored: Vec::new(),
        absent: Vec::new(),
        added: Vec::new(),
        replaced: Vec::new(),
        findings: Vec::new(),
        warnings: Vec::new(),
    };
    if !unchanged(&known, now) {
        merge(name, &mut laid, &known, now)?;
    }
    let fabric = &laid.routing.fabric;
    laid.stored = fabric.out_of_service().collect();
    let marked = now.out_of_service().filter_map(|(part, state)| {
        let part = same_part(now, part, fabric)?;
        Some((part, state.max(fabric.state(part))))
    });
    let absent = laid.absent.iter().map(|&part| (part, State::Down));
    laid.routing.fabric = fabric.with_states(marked.chain(absent));
    Ok(laid)
}

/// Whether the two have the same wiring, but for coordinates: the stored ones stand.
fn unchanged(known: &Fabric, now: &Fabric) -> bool {
    let stored = |switch| known.switch(switch).coordinates.clone();
    known.switches().len() == now.switches().len()
        && known.same_wiring(&now.clone().with_coordinates(stored))
}

fn merge(name: &str, laid: &mut Laid, known: &Fabric, now: &Fabric) -> Result<(), Diagnostic> {
    let mut switches = known.switches().iter();
    if !switches.any(|switch| now.switch_by_guid(switch.guid).is_some()) {
        return Err(other_fabric(name));
    }
    let misfit = |cause: String| {
        Diagnostic::new(name, format!("these tables do not fit the fabric: {cause}"))
    };
    let merged = known.reconcile(now).map_err(|e| misfit(e.to_string()))?;
    let limit = merged.fabric.check_lids();
    limit.map_err(|error| misfit(error.to_string()))?;

    let moved = known.lids().filter_map(|(lid, old)| {
        let new = same_endpoint(known, old, now)?;
        let real = !known.address(old).provisional && !now.address(new).provisional;
        let new = same_endpoint(now, new, &merged.fabric)?;
        (real && merged.fabric.owner(lid) != Some(new)).then_some((lid, new))
    });
    laid.findings.extend(Finding::moved(&merged.fabric, moved));
    let Routing {
        tables, baseline, ..
    } = &laid.routing;
    // A replacement inherits the baseline, but holds nothing yet.
    let mut held = merged.carry(tables);
    for &(endpoint, _) in &merged.replaced {
        if let Endpoint::Switch(switch) = endpoint {
            held.clear_switch(switch);
        }
    }
    laid.routing = Routing {
        tables: held,
        baseline: baseline.as_ref().map(|baseline| merged.carry(baseline)),
        fabric: merged.fabric,
    };
    (laid.absent, laid.added, laid.replaced) = (merged.absent, merged.added, merged.replaced);
    Ok(())
}

fn same_endpoint(of: &Fabric, endpoint: Endpoint, within: &Fabric) -> Option<Endpoint> {
    Some(match endpoint {
        Endpoint::Switch(s) => Endpoint::Switch(within.switch_by_guid(of.switch(s).guid)?),
        Endpoint::Adapter(a) => Endpoint::Adapter(within.adapter_by_guid(of.adapter(a).guid)?),
    })
}

fn same_part(of: &Fabric, part: Part, within: &Fabric) -> Option<Part> {
    match part {
        Part::Switch(s) => same_endpoint(of, Endpoint::Switch(s), within).map(Part::from),
        Part::Adapter(a) => same_endpoint(of, Endpoint::Adapter(a), within).map(Part::from),
        Part::Cable(channel) => {
            let channel = of.channel(channel);
            let switch = within.switch_by_guid(of.switch(channel.from).guid)?;
            match within.peer(switch, channel.port) {
                Peer::Channel(same) => Some(within.cable(same)),
                Peer::Open | Peer::Adapter(_) => None,
            }
        }
    }
}
