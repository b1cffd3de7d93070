//! Faults that stay, chosen to lead to a plan that needs approval. Chance alone gets there about
//! once in 10,000 events.

use rand::Rng;
use rand::seq::SliceRandom;
use reweave_fabric::{Part, Routing, State};
use reweave_repair::Planner;

use crate::events::{Event, Named, Order};
use crate::world::World;

impl World {
    /// A switch is unplugged or drained: one with no hitless way round it, if there is any.
    pub(crate) fn wear(&mut self, routing: Routing) {
        let planner = Planner::new(routing);
        let (fabric, net) = (planner.fabric(), &self.net);
        let own = net.link_of(net.local()).ends[0].0;
        let part = |node: usize| Some(Part::Switch(fabric.switch_by_guid(net.nodes[node].guid)?));
        let others = (0..net.switches).filter(|&node| node != own);
        let mut working: Vec<_> = others
            .filter_map(|node| Some((node, part(node)?)))
            .filter(|&(_, part)| fabric.state(part) == State::Up)
            .collect();
        working.shuffle(&mut self.rng);
        let state = match self.rng.random_ratio(1, 3) {
            true => State::Drained,
            false => State::Down,
        };
        let is_hard = |&&(_, part): &&(usize, Part)| {
            let plan = planner.plan(&fabric.with_state(&[part], state));
            plan.is_ok_and(|plan| plan.needs_approval())
        };
        match (working.iter().find(is_hard), working.first()) {
            (Some(&(node, _)), _) if state == State::Drained => {
                self.happen(Event::Order(Order::Force(Named::Switch(node))));
            }
            (Some(&(node, _)), _) | (None, Some(&(node, _))) => {
                self.happen(Event::PlugSwitch(node, false));
            }
            (None, None) => {}
        }
    }
}
