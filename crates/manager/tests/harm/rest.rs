//! What is checked once the manager has come to rest.

use reweave_fabric::{Fabric, Routing, State, Tables};
use reweave_manager::{Activity, Manager, Status};
use reweave_prove::{Certificate, Scope, verify};
use reweave_repair::Planner;

use crate::opensm::VIRTUAL_LID;
use crate::port::{fabric_of, tables_of};
use crate::world::World;

/// What is lost among the hosts in sight, unless only a plan that waits for approval can mend it.
pub(crate) fn unmended(world: &World, manager: Option<&Manager>) -> Option<String> {
    let (net, status) = (
        &world.net,
        &manager.map(Manager::status).unwrap_or_default(),
    );
    if status.activity == Activity::Watching {
        let mends = can_mend_without_harm(world, status, manager?.routing()?.fabric);
        return mends.then(|| "a repair without harm waits for approval".to_owned());
    }
    let in_sight = (0..net.nodes.len()).filter(|&node| net.answers(node));
    let fabric = fabric_of(
        net,
        &in_sight.map(|node| (node, net.nodes[node].lid)).collect(),
    )
    .unwrap();
    let tables = tables_of(net, &fabric);
    let verdict = verify(&fabric, &tables, Scope::Adapters);
    let host = world.virtual_port.filter(|&host| net.answers(host));
    let homes = net.homes(net.working().filter(|&node| net.answers(node)));
    let lost = |&host: &usize| {
        homes
            .iter()
            .any(|&from| net.follow(from, VIRTUAL_LID).reaches != Some(host))
    };
    let virtual_port = host
        .filter(lost)
        .map(|_| "the virtual port is lost".to_owned());
    let unproved = (!verdict.holds()).then(|| verdict.to_string().replace('\n', " "));
    unproved
        .or(virtual_port)
        .or_else(|| world.misreported(status, (&fabric, &tables)))
        .map(|what| format!("the manager has settled, but {what}"))
}

/// `known` has the hosts that are off too. They may send at any moment, and so take up turns.
fn can_mend_without_harm(world: &World, status: &Status, known: Fabric) -> bool {
    // Two searches need not find the same way, so a manager that has written something has tried.
    let changes = world.net.links.iter().map(|link| link.changed);
    if world.file.as_ref().map(|file| file.put) > changes.filter(|&time| time <= world.now).max() {
        return false;
    }
    let waiting = status.drains.iter().filter(|drain| !drain.in_effect);
    let waiting = waiting.flat_map(|drain| known.parts_named(&drain.key).unwrap_or_default());
    let waiting: Vec<_> = waiting.filter(|&part| known.part_is_live(part)).collect();
    let fabric = known.with_state(&waiting, State::Up);
    let lost = |tables: &Tables| verify(&fabric, tables, Scope::Adapters).lost_pairs;
    let planner = Planner::new(Routing {
        tables: tables_of(&world.net, &fabric),
        fabric: fabric.clone(),
        baseline: None,
    });
    planner.mend(&fabric).is_ok_and(|plan| {
        let harmless = plan.stages()[..plan.harmless_stages()].last();
        harmless.is_some_and(|stage| lost(stage.tables()) < lost(plan.start()))
    })
}
