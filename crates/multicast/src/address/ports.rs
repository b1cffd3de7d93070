//! What a switch knows of its own ports.

use reweave_fabric::Port;

/// One way down from a switch: to a host, or to the roots of a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Branch {
    /// The hosts behind it are `first..end` of those below the switch.
    pub(crate) first: u32,
    pub(crate) end: u32,
    pub(crate) is_host: bool,
    /// Its part of the switch's list of ports.
    ports: (u16, u16),
}

/// Which ports of a switch lead up, which lead down each branch, and how many hosts a branch has.
///
/// It says nothing of where the switch is: in a regular tree, all of one level have equal `Ports`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ports {
    /// The ports up, and then those of each branch.
    list: Vec<Port>,
    ups: usize,
    branches: Vec<Branch>,
}

impl Ports {
    pub(crate) fn new(up: Vec<Port>) -> Self {
        Self {
            ups: up.len(),
            list: up,
            branches: Vec::new(),
        }
    }

    pub(crate) fn add_branch(&mut self, hosts: u32, is_host: bool, ports: &[Port]) {
        let (first, start) = (self.hosts(), self.list.len() as u16);
        self.list.extend(ports);
        self.branches.push(Branch {
            first,
            end: first + hosts,
            is_host,
            ports: (start, self.list.len() as u16),
        });
    }

    #[inline]
    pub(crate) fn up(&self) -> &[Port] {
        &self.list[..self.ups]
    }

    #[inline]
    pub(crate) fn branches(&self) -> &[Branch] {
        &self.branches
    }

    #[inline]
    pub(crate) fn down(&self, branch: &Branch) -> &[Port] {
        &self.list[branch.ports.0.into()..branch.ports.1.into()]
    }

    /// The hosts below the switch.
    #[inline]
    pub(crate) fn hosts(&self) -> u32 {
        self.branches.last().map_or(0, |last| last.end)
    }
}
