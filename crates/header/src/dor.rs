//! Dimension order on a mesh, a torus or a hypercube: the lowest dimension first.
//!
//! Dimensions only ascend, so a cycle could only lie within one ring. There, a packet whose way
//! crosses the dateline between the last switch and the first takes class 1 all along the ring, and
//! any other class 0. Class 0 never uses the dateline; class 1, on shortest ways, never uses the
//! link opposite it.

use reweave_fabric::{Fabric, Port, SwitchId};
use reweave_shape::{Lattice, Line};

use crate::step::{Failure, Step, port_to};

/// A switch's place in one dimension.
#[derive(Clone, Copy, Debug)]
struct Place {
    coordinate: u32,
    /// Toward lower and toward higher coordinates.
    ports: [Port; 2],
}

#[derive(Debug)]
pub(crate) struct Dor {
    sizes: Vec<u32>,
    /// By switch and then dimension.
    places: Vec<Place>,
    wraps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    /// A bit for each dimension: which way to go where both are as long.
    coins: u32,
    /// The dimension that the packet is in, and its class there.
    ring: Option<(u8, u8)>,
}

impl Header {
    pub(crate) fn new(entropy: u64) -> Self {
        Self {
            coins: (entropy >> 32) as u32,
            ring: None,
        }
    }
}

impl Dor {
    pub(crate) fn new(fabric: &Fabric, lattice: &Lattice) -> Self {
        let grid = lattice.grid();
        let mut places = Vec::new();
        for switch in fabric.switch_ids() {
            let point = lattice.point(switch);
            for (dimension, &size) in grid.sizes().iter().enumerate() {
                let coordinate = grid.coordinate(point, dimension);
                let at = |next| lattice.switch(grid.moved(point, dimension, next));
                let neighbors = [coordinate + size - 1, coordinate + 1].map(at);
                places.push(Place {
                    coordinate: coordinate as u32,
                    ports: neighbors.map(|next| port_to(fabric, switch, next)),
                });
            }
        }
        Self {
            sizes: grid.sizes().iter().map(|&size| size as u32).collect(),
            places,
            wraps: lattice.line() == Line::Ring,
        }
    }

    pub(crate) fn classes(&self) -> u8 {
        1 + u8::from(self.wraps)
    }

    /// For a packet that has not arrived.
    #[inline]
    pub(crate) fn step(&self, at: SwitchId, to: SwitchId, header: &mut Header) -> Step {
        let count = self.sizes.len();
        let row = |switch: SwitchId| &self.places[switch.index() * count..][..count];
        let (here, there) = (row(at), row(to));
        let same = here
            .iter()
            .zip(there)
            .take_while(|(a, b)| a.coordinate == b.coordinate);
        let dimension = same.count();
        let (from, to) = (here[dimension].coordinate, there[dimension].coordinate);
        let coin = header.coins >> (dimension % 32) & 1;
        let crosses = self.wraps && 2 * from.abs_diff(to) + coin > self.sizes[dimension];
        let class = match header.ring {
            Some((ring, class)) if usize::from(ring) == dimension => class,
            _ => crosses.into(),
        };
        header.ring = Some((dimension as u8, class));
        match here[dimension].ports[usize::from((from < to) != crosses)] {
            Port::NONE => Step::Fail(Failure::NoCable),
            port => Step::Forward { port, class },
        }
    }
}
