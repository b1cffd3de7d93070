//! What one switch does with a header.
//!
//! A packet climbs, turns round once and then only descends, and the header's Climb and Level count
//! those hops down. So no header, however corrupt, makes a packet circle, and no path turns from
//! down to up.

use reweave_fabric::Port;

use super::layout::{Front, Kind, Reader};
use super::{Bits, Branch, Flaw, Geometry, Header, HeaderError, Ports, Tier};

/// The most that a copy takes beyond its share of the input: a prefix, the start of a record, and
/// padding to a word.
const OVERHEAD: usize = 128;

/// The copies that leave a switch. Keep one and use it for every step.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    buffer: Header,
    /// The port of each copy, and where its header starts and ends in `buffer`.
    copies: Vec<(Port, usize, usize)>,
    stuck: usize,
}

impl Copies {
    /// Room for any step on a header of up to `bits` bits, so that [`step`] never allocates.
    #[must_use]
    pub fn with_room(bits: usize) -> Self {
        Self {
            buffer: Header::with_capacity(bits + Port::MAX.index() * OVERHEAD),
            copies: Vec::with_capacity(Port::MAX.index()),
            stuck: 0,
        }
    }

    /// Each output port with its header, which is empty toward a host.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Port, Bits<'_>)> + DoubleEndedIterator {
        let copy = |&(port, start, end)| (port, self.buffer.slice(start, end));
        self.copies.iter().map(copy)
    }

    /// The copies that could not leave, because no port that way is live.
    #[must_use]
    pub fn stuck(&self) -> usize {
        self.stuck
    }

    #[inline]
    fn clear(&mut self) {
        self.buffer.clear();
        self.copies.clear();
        self.stuck = 0;
    }
}

/// Turns a header into the copies that leave a switch, each with only its own part of the header.
///
/// Of the ports that lead the same way it takes a `live` one. Which one depends on `flow`, any
/// number that stays with the packet, such as its source.
///
/// # Errors
/// If the header is cut or corrupt; `copies` is then empty. A switch that only passes the header
/// on reads no more than its front, but the first one to deliver or copy it checks it to the end.
#[inline]
pub fn step(
    geometry: &Geometry,
    ports: &Ports,
    live: impl Fn(Port) -> bool,
    header: Bits<'_>,
    flow: u32,
    copies: &mut Copies,
) -> Result<(), HeaderError> {
    copies.clear();
    let mut reader = Reader::new(header);
    let (level, climb) = reader.prefix(geometry)?;
    let mut switch = Switch {
        geometry,
        ports,
        live,
        level,
        draw: draw(flow, level),
        copies,
    };
    let result = match climb {
        0 => switch.descend(&mut reader),
        _ => switch.climb(&reader, climb),
    };
    result.inspect_err(|_| copies.clear())
}

/// Mixes a flow with the level, so that the choices on a path are independent.
#[inline]
fn draw(flow: u32, level: u32) -> u32 {
    let mixed = (flow ^ level << 27).wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

struct Switch<'a, L> {
    geometry: &'a Geometry,
    ports: &'a Ports,
    live: L,
    level: u32,
    draw: u32,
    copies: &'a mut Copies,
}

impl<'a, L: Fn(Port) -> bool> Switch<'a, L> {
    /// Sends what `write` writes by one of `ports`.
    #[inline]
    fn send(&mut self, ports: &[Port], write: impl FnOnce(&mut Header)) {
        let drawn = (u64::from(self.draw) * ports.len() as u64) >> 32;
        let (before, from) = ports.split_at(drawn as usize);
        let Some(&port) = from.iter().chain(before).find(|&&port| (self.live)(port)) else {
            self.copies.stuck += 1;
            return;
        };
        let buffer = &mut self.copies.buffer;
        let start = buffer.align();
        write(buffer);
        self.copies.copies.push((port, start, buffer.len()));
    }

    /// Sends the record that `write` writes down a branch. A host gets no header.
    #[inline]
    fn send_down(
        &mut self,
        reader: &Reader<'_>,
        branch: &Branch,
        write: impl FnOnce(&mut Header, &Tier),
    ) -> Result<(), HeaderError> {
        let ports = self.ports.down(branch);
        if branch.is_host {
            self.send(ports, |_| {});
            return Ok(());
        }
        reader.require(self.level > 0, Flaw::Level)?;
        let (below, geometry) = (self.level - 1, self.geometry);
        self.send(ports, |out| {
            out.put_prefix(below, 0);
            write(out, geometry.tier(below));
        });
        Ok(())
    }

    #[inline]
    fn climb(&mut self, reader: &Reader<'_>, climb: u32) -> Result<(), HeaderError> {
        let (bits, above) = (reader.bits, self.level + 1);
        let can_climb = !self.ports.up().is_empty();
        reader.require(can_climb && reader.at <= bits.len(), Flaw::Level)?;
        self.send(self.ports.up(), |out| {
            out.put_prefix(above, climb - 1);
            out.append(bits, reader.at, bits.len());
        });
        Ok(())
    }

    #[inline]
    fn descend(&mut self, reader: &mut Reader<'_>) -> Result<(), HeaderError> {
        let tier = self.geometry.tier(self.level);
        match reader.front(self.level, tier)? {
            Front::Descend(branch) => self.pass(reader, branch),
            Front::Here(Kind::Whole) => self.whole(reader, tier),
            Front::Here(Kind::String) => self.string(reader, tier),
            Front::Here(Kind::List) => self.list(reader, tier),
            Front::Here(Kind::Children) => self.children(reader, tier),
        }?;
        reader.finish()
    }

    #[inline]
    fn branch(&self, reader: &Reader<'_>, number: u32) -> Result<&'a Branch, HeaderError> {
        let branch = self.ports.branches().get(number as usize);
        branch.ok_or_else(|| reader.error(Flaw::Outside))
    }

    /// The only record that can stand for a host is "the whole subtree".
    fn host_record(&self, reader: &mut Reader<'_>) -> Result<(), HeaderError> {
        let below = self.level - 1;
        let front = reader.front(below, self.geometry.tier(below))?;
        reader.require(matches!(front, Front::Here(Kind::Whole)), Flaw::TooDeep)
    }

    /// All that follows belongs to one branch.
    #[inline]
    fn pass(&mut self, reader: &mut Reader<'_>, number: u32) -> Result<(), HeaderError> {
        let (branch, bits, start) = (self.branch(reader, number)?, reader.bits, reader.at);
        if branch.is_host {
            self.host_record(reader)?;
        } else {
            reader.at = bits.len().max(start + 1);
        }
        self.send_down(reader, branch, |out, _| out.append(bits, start, bits.len()))
    }

    #[inline]
    fn children(&mut self, reader: &mut Reader<'_>, tier: &Tier) -> Result<(), HeaderError> {
        let (count, mut least) = (reader.count(self.level, tier)?, 0);
        for _ in 0..count {
            let number = reader.branch(tier, count, least)?;
            let (branch, start) = (self.branch(reader, number)?, reader.at);
            if branch.is_host {
                self.host_record(reader)?;
            } else {
                reader.skip(self.geometry, self.level - 1)?;
            }
            reader.require(reader.at <= reader.bits.len(), Flaw::Cut)?;
            let record = |out: &mut Header, _: &Tier| out.append(reader.bits, start, reader.at);
            self.send_down(reader, branch, record)?;
            least = number + 1;
        }
        Ok(())
    }

    #[inline]
    fn whole(&mut self, reader: &Reader<'_>, tier: &Tier) -> Result<(), HeaderError> {
        reader.require(tier.has_whole(self.ports.hosts()), Flaw::Outside)?;
        let record = |out: &mut Header, tier: &Tier| out.put_front(tier, Front::Here(Kind::Whole));
        let mut branches = self.ports.branches().iter();
        branches.try_for_each(|branch| self.send_down(reader, branch, record))
    }

    #[inline]
    fn string(&mut self, reader: &mut Reader<'_>, tier: &Tier) -> Result<(), HeaderError> {
        let (start, bits) = (reader.string(tier)?, reader.bits);
        let place = |host: u32| reader.at.min(start + host as usize);
        let beyond = bits.any(place(self.ports.hosts()), reader.at);
        reader.require(!beyond, Flaw::Outside)?;
        for branch in self.ports.branches() {
            let (from, to) = (place(branch.first), place(branch.end));
            if bits.any(from, to) {
                self.send_down(reader, branch, |out, below| {
                    // Only a header with a false Level can offer more than the level below holds.
                    let length = below.span.min((to - from) as u32);
                    out.put_string(below, length);
                    out.append(bits, from, from + length as usize);
                })?;
            }
        }
        Ok(())
    }

    #[inline]
    fn list(&mut self, reader: &mut Reader<'_>, tier: &Tier) -> Result<(), HeaderError> {
        let (list, bits) = (reader.list(tier)?, reader.bits);
        let (branches, mut next) = (self.ports.branches(), 0);
        while next < list.count {
            let host = list.get(bits, next);
            let number = branches.partition_point(|branch| branch.end <= host);
            let branch = self.branch(reader, number as u32)?;
            let inside = |&n: &usize| list.get(bits, n) < branch.end;
            let count = 1 + (next + 1..list.count).take_while(inside).count();
            let relative = |n| list.get(bits, next + n) - branch.first;
            let room = self.geometry.tier(self.level.saturating_sub(1)).span;
            reader.require(relative(count - 1) < room, Flaw::Level)?;
            self.send_down(reader, branch, |out, below| {
                out.put_list(below, count, relative)
            })?;
            next += count;
        }
        Ok(())
    }
}
