//! A host on simulated fabrics, as unkind as hardware. `layer/` is the other half.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use tempfile::TempDir;

use crate::Ibsim;
use crate::ibsim::shim;

#[path = "../layer/shared.rs"]
mod shared;

/// One port of a [`Machine`], as a device of its own.
#[derive(Clone, Copy, Debug)]
pub struct Device<'a> {
    /// Its name, such as `mlx5_0`.
    pub name: &'a str,
    /// What it can do.
    pub kind: DeviceKind,
    /// The GUID of its port.
    pub port_guid: u64,
    /// Its fabric, and its node's GUID there. Without one, its link is down.
    pub plugged: Option<(&'a Ibsim, u64)>,
}

/// What a [`Device`] can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    /// All of InfiniBand.
    Whole,
    /// The half of an XDR card that has subnet management.
    SubnetHalf,
    /// The half that has all other management.
    GeneralHalf,
    /// Nothing of InfiniBand, though its link is up.
    Ethernet,
}

/// Whom a request is for.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// The node with this GUID, by directed route.
    Node(u64),
    /// The performance agent at a LID, and the port that the request selects, or 0.
    Counters(u16, u8),
}

/// A Set of one block of a switch's table, or the answer to it.
#[derive(Clone, Debug)]
pub struct BlockPacket {
    /// Whether it is the answer.
    pub is_answer: bool,
    /// Whether OpenSM has sent or received it.
    pub is_opensm: bool,
    /// The switch's GUID.
    pub switch: u64,
    /// The block's number.
    pub number: usize,
    /// Its 64 ports.
    pub ports: Vec<u8>,
}

/// What all programs but OpenSM have sent since the machine was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    /// Requests.
    pub sent: u64,
    /// Those that a switch had no room for.
    pub overflowed: u64,
    /// The most that one program had in flight to one switch.
    pub most_at_a_switch: u64,
    /// Those that a device dropped for their M_Key.
    pub wrong_keys: u64,
}

/// A host with its own sysfs. Its programs use the real libibumad, learn of a lost packet only when
/// it times out, and find room for four packets in each switch.
#[derive(Debug)]
pub struct Machine {
    folder: TempDir,
    numbers: File,
    /// The end of each rule's line, by its beginning.
    rules: Mutex<BTreeMap<String, String>>,
}

impl Machine {
    /// A host with these devices. One process can use those of only one fabric.
    ///
    /// # Panics
    /// If its files cannot be written.
    #[must_use]
    pub fn new(devices: &[Device<'_>]) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let root = folder.path();
        put(&root.join("sys/class/infiniband_mad/abi_version"), "5");
        let lines = devices.iter().enumerate();
        let lines: Vec<_> = lines.map(|(n, device)| device.install(root, n)).collect();
        put(&root.join("devices"), &lines.join("\n"));
        let numbers = File::create_new(root.join("numbers")).expect("a new file");
        let size = shared::SLOTS * size_of::<u64>();
        numbers.set_len(size as u64).expect("there is room");
        Self {
            folder,
            numbers,
            rules: Mutex::default(),
        }
    }

    /// Has a command run on this machine.
    pub fn attach(&self, command: &mut Command) {
        let layer = concat!(env!("OUT_DIR"), "/liblayer.so");
        command.env("LD_PRELOAD", format!("{layer}:{}", shim()));
        command.env("LAYER_FOLDER", self.folder.path());
    }

    /// Kills every open descriptor for good, OpenSM's too. A port can be opened again.
    pub fn reset_card(&self) {
        self.increase(shared::RESETS);
    }

    /// Whether traps are lost on their way here.
    pub fn lose_traps(&self, lost: bool) {
        self.set_rule("traps".to_owned(), lost.then(String::new));
    }

    /// Whether the node with this GUID has stopped answering. It still forwards.
    pub fn hang(&self, node: u64, hung: bool) {
        self.set_rule(format!("hang {node:x}"), hung.then(String::new));
    }

    /// Has a node answer only to this M_Key. OpenSM needs none.
    pub fn protect(&self, node: u64, key: u64) {
        self.set_rule(format!("key {node:x}"), Some(format!(" {key:x}")));
    }

    /// Whether requests for an attribute get no answer. Those of OpenSM do.
    pub fn drop_requests(&self, target: Target, attribute: u16, dropped: bool) {
        self.set_rule(target.rule("drop", attribute), dropped.then(String::new));
    }

    /// Has requests for an attribute answered with these bytes, in ibsim's place.
    pub fn answer(&self, target: Target, attribute: u16, data: &[u8]) {
        let bytes = data.iter().fold(":".to_owned(), |mut text, byte| {
            let _ = write!(text, " {byte:x}");
            text
        });
        self.set_rule(target.rule("answer", attribute), Some(bytes));
    }

    /// What has been sent so far.
    #[must_use]
    pub fn counts(&self) -> Counts {
        Counts {
            sent: self.number(shared::SENT),
            overflowed: self.number(shared::OVERFLOWED),
            most_at_a_switch: self.number(shared::MOST_AT_A_SWITCH),
            wrong_keys: self.number(shared::WRONG_KEYS),
        }
    }

    /// Has every Set of a table block, and its answer, noted from now on.
    pub fn record_blocks(&self) {
        self.set_rule("record".to_owned(), Some(String::new()));
    }

    /// Those that have gone to ibsim, in their order.
    ///
    /// # Panics
    /// If the record makes no sense.
    #[must_use]
    pub fn recorded_blocks(&self) -> Vec<BlockPacket> {
        let text = fs::read_to_string(self.folder.path().join("blocks")).unwrap_or_default();
        let packet = |line: &str| {
            let numbers = line
                .split(' ')
                .map(|word| u64::from_str_radix(word, 16).ok());
            let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
            let (&[is_answer, is_opensm, switch, number], ports) = numbers.split_first_chunk()?;
            Some(BlockPacket {
                is_answer: is_answer == 1,
                is_opensm: is_opensm == 1,
                switch,
                number: number as usize,
                ports: ports.iter().map(|&port| port as u8).collect(),
            })
        };
        text.lines()
            .map(|line| packet(line).expect("a whole line"))
            .collect()
    }

    fn set_rule(&self, rule: String, end: Option<String>) {
        let mut rules = self.rules.lock().expect("no rule has failed");
        match end {
            Some(end) => rules.insert(rule, end),
            None => rules.remove(&rule),
        };
        let lines: Vec<_> = rules.iter().map(|(rule, end)| rule.clone() + end).collect();
        let [new, file] = ["rules.new", "rules"].map(|name| self.folder.path().join(name));
        put(&new, &lines.join("\n"));
        fs::rename(new, file).expect("the rules can be replaced");
        self.increase(shared::RULES_VERSION);
    }

    fn number(&self, slot: usize) -> u64 {
        let mut bytes = [0; 8];
        let read = self.numbers.read_exact_at(&mut bytes, 8 * slot as u64);
        read.expect("the numbers can be read");
        u64::from_ne_bytes(bytes)
    }

    fn increase(&self, slot: usize) {
        let bytes = (self.number(slot) + 1).to_ne_bytes();
        let written = self.numbers.write_all_at(&bytes, 8 * slot as u64);
        written.expect("the numbers can be written");
    }
}

impl Target {
    fn rule(self, verb: &str, attribute: u16) -> String {
        match self {
            Self::Node(guid) => format!("{verb} {guid:x} 81 {attribute:x}"),
            Self::Counters(lid, port) => format!("{verb} {lid:x}{port:02x} 4 {attribute:x}"),
        }
    }
}

impl Device<'_> {
    /// Puts it in sysfs, and returns its line for the layer.
    fn install(&self, root: &Path, number: usize) -> String {
        const SM_DISABLED: &str = "0x00000400";
        let (queue_pairs, capabilities, link_layer) = match self.kind {
            DeviceKind::Whole => ("01", "0x00000000", "InfiniBand"),
            DeviceKind::SubnetHalf => ("0", "0x00000000", "InfiniBand"),
            DeviceKind::GeneralHalf => ("1", SM_DISABLED, "InfiniBand"),
            DeviceKind::Ethernet => ("1", "0x00000000", "Ethernet"),
        };
        let (state, physical_state) = match (self.plugged, self.kind) {
            (Some(_), _) | (_, DeviceKind::Ethernet) => ("4: ACTIVE", "5: LinkUp"),
            (None, _) => ("1: DOWN", "2: Polling"),
        };
        let guid = [48, 32, 16, 0].map(|shift| format!("{:04x}", self.port_guid >> shift & 0xffff));
        let guid = guid.join(":");
        let folder = root.join("sys/class/infiniband").join(self.name);
        for (name, text) in [
            ("node_type", "1: CA"),
            ("node_guid", &guid),
            ("sys_image_guid", &guid),
            ("ports/1/state", state),
            ("ports/1/phys_state", physical_state),
            ("ports/1/link_layer", link_layer),
            ("ports/1/cap_mask", capabilities),
            ("ports/1/gids/0", &format!("fe80:0000:0000:0000:{guid}")),
            ("ports/1/pkeys/0", "0xffff"),
            ("ports/1/rate", "100 Gb/sec"),
            ("ports/1/lid", "0x0"),
            ("ports/1/lid_mask_count", "0"),
            ("ports/1/sm_lid", "0x0"),
            ("ports/1/sm_sl", "0"),
        ] {
            put(&folder.join(name), text);
        }
        let umad = root.join(format!("sys/class/infiniband_mad/umad{number}"));
        put(&umad.join("ibdev"), self.name);
        put(&umad.join("port"), "1");

        let fabric = self.plugged.map_or("\t\t".to_owned(), |(sim, node)| {
            let capture = sim.capture_file();
            format!("{}\tH-{node:016x}\t{}", sim.socket(), capture.display())
        });
        let capability_file = folder.join("ports/1/cap_mask");
        format!("{queue_pairs}\t{fabric}\t{}", capability_file.display())
    }
}

fn put(path: &Path, text: &str) {
    let folder = path.parent().expect("a file is in a folder");
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(path, format!("{text}\n")));
    written.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
}
