//! A simulated fabric with OpenSM on its first host, and a manager beside it.

#[path = "sampler.rs"]
pub(crate) mod sampler;

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use reweave_fabric::{
    Adapter, AdapterKind, Address as Lids, Endpoint, Fabric, FabricBuilder, Guid, Lid, Node, Part,
    Port, Routing, State, SwitchId,
};
use reweave_formats::{capture, lfts, plugin_file, tables, write_atomically};
use reweave_manager::api::{Address, Client, SOCKET};
use reweave_manager::{Event, Status};
use reweave_prove::{Certificate, Scope, Verdict, verify};
use reweave_shape::Spec;
use reweave_testkit::{
    Daemon, Device, DeviceKind, Ibsim, Machine, OpenSm, Run, program, wait_until,
};

use self::sampler::Sampler;

/// Its top LID is not a multiple of 64: `dump_fts` and `ibroute` would leave that one out.
pub(crate) const SMALL: &str = "bridge:5x4,planes=2,hosts=2";
pub(crate) const SERVE: &str = "serve --write --tables tables.lfts --opensm-pidfile opensm.pid";
/// Thresholds that keep a test short.
pub(crate) const BRISK: &str = "\
    watch = { links = 0.05, counters = 0.2, tables = 1 }\n\
    damping = { quiet = 0.2, longest = 0.4 }\n\
    packets.per_second = 5000\n";
const PATIENCE: Duration = Duration::from_secs(280);

/// What `SERVE` and `APPLY` say of OpenSM's file.
const ON_FILE: &str = "--tables tables.lfts --opensm-pidfile opensm.pid";
/// The name of the manager that the plug-in runs.
pub(crate) const STAND_IN: &str = "stand-in";

thread_local!(static PLUGGED: Cell<bool> = const { Cell::new(false) });

/// From now on the labs of this thread have the plug-in in place of OpenSM's file, or no longer.
pub(crate) fn use_plugin(plugged: bool) {
    PLUGGED.set(plugged);
}

pub(crate) fn is_plugged() -> bool {
    PLUGGED.get()
}

/// The values of `--via` that the labs of this thread take.
pub(crate) fn vias() -> &'static [&'static str] {
    if is_plugged() {
        &["plugin"]
    } else {
        &["direct", "opensm"]
    }
}

/// A command line for OpenSM's file, as it is with the plug-in.
fn with_plugin(line: &str) -> String {
    let mut line = line.replace(ON_FILE, "");
    for via in ["direct", "opensm", "plugin"] {
        line = line.replace(&format!("--via {via}"), "");
    }
    let state = if line.contains("--state") {
        ""
    } else {
        "--state state"
    };
    format!("{line} --via plugin {state}")
}

/// Starts an OpenSM with the plug-in on a machine that has its files in `folder`: the library in
/// `lib`, and the manager's in `state`. `settings` are further lines of its configuration.
pub(crate) fn opensm_with_plugin(
    mut command: Command,
    machine: &Machine,
    folder: &Path,
    settings: &str,
) -> OpenSm {
    let [library, conf] = ["lib/libreweave.so", "plugin.conf"].map(|name| folder.join(name));
    fs::create_dir_all(folder.join("lib")).unwrap();
    if !library.exists() {
        symlink(reweave_testkit::plugin(), &library).unwrap();
    }
    let text = format!(
        "event_plugin_name reweave\nevent_plugin_options {}\nrouting_engine reweave,no_fallback\n{settings}\n",
        folder.join("state").display()
    );
    fs::write(&conf, text).unwrap();
    machine.attach(&mut command);
    // No `reweave` that is installed on this host is to stand in.
    command
        .env("LD_LIBRARY_PATH", folder.join("lib"))
        .env("PATH", folder.join("lib"));
    OpenSm::run(command, &["-F", conf.to_str().unwrap()])
}

pub(crate) struct Lab {
    pub(crate) manager: Option<Daemon>,
    opensm: Option<OpenSm>,
    pub(crate) sim: Ibsim,
    /// The first host, on which OpenSM and `reweave` run. The diagnostics use ibsim directly.
    pub(crate) machine: Machine,
    pub(crate) fabric: Fabric,
    /// If set, an OpenSM that gives up by itself is started again, as its unit would, and counted.
    pub(crate) respawns: Option<usize>,
}

/// What the diagnostics say that the switches hold, and the prover's verdict on that.
pub(crate) struct Audit {
    pub(crate) routing: Routing,
    pub(crate) verdict: Verdict,
}

/// A generated fabric as a site would have it. The hosts have the high LIDs, and keep their ids. Every
/// switch of a fat tree has an aggregation node on a port of its own, and in other shapes every leaf.
pub(crate) fn as_installed(spec: &str) -> Fabric {
    const FIRST_AGGREGATION_GUID: u64 = 0x0200_0000_0f00_0000;
    let fabric = spec.parse::<Spec>().unwrap().build().unwrap();
    let switches = fabric.switches().len();
    let lids = |index: usize| Lids::new(Lid(index as u16 + 1), 0);
    let mut builder = FabricBuilder::new();
    for (index, host) in fabric.adapters().iter().enumerate() {
        let mut host = host.clone();
        host.address = lids(2 * switches + index);
        builder.adapter(host);
    }
    let rate = fabric.links().next().unwrap().1;
    for (index, switch) in fabric.switches().iter().enumerate() {
        let mut switch = switch.clone();
        (switch.address, switch.ports) = (lids(index), switch.ports + 1);
        let card = Guid(FIRST_AGGREGATION_GUID + 2 * index as u64);
        let mut node = Adapter::new(card, "Mellanox Technologies Aggregation Node");
        (node.guid, node.kind) = (Guid(card.0 + 1), AdapterKind::Aggregation);
        node.address = lids(switches + index);
        let port = Port(switch.ports);
        let switch = builder.switch(switch);
        if spec.starts_with("fattree") || fabric.live_hosts_on(SwitchId(index as u32)) > 0 {
            let node = builder.adapter(node);
            builder.cable((switch, port), (node, Port(1)), rate);
        }
    }
    for (ends, rate) in fabric.links() {
        let [near, far] = ends.map(|(end, port)| match end {
            Endpoint::Switch(id) => (Node::Switch(id.0), port),
            Endpoint::Adapter(id) => (Node::Adapter(id.0), port),
        });
        builder.cable(near, far, rate);
    }
    builder.build().unwrap()
}

/// A real fabric as ibsim shows it. That gives a port its node's GUID plus its number, whatever the
/// capture says.
pub(crate) fn as_simulated(path: &Path) -> Fabric {
    let shown = simulate(&capture::read_file(path).unwrap().fabric).discover();
    capture::read("ibnetdiscover", shown.as_bytes())
        .unwrap()
        .fabric
}

fn simulate(fabric: &Fabric) -> Ibsim {
    let mut text = Vec::new();
    capture::write(&mut text, fabric).unwrap();
    Ibsim::start(text)
}

fn first_host(fabric: &Fabric) -> &Adapter {
    fabric.adapters().iter().find(|a| a.computes()).unwrap()
}

/// The first host's port.
pub(crate) fn card<'a>(name: &'a str, sim: &'a Ibsim, fabric: &Fabric) -> Device<'a> {
    let host = first_host(fabric);
    Device {
        name,
        kind: DeviceKind::Whole,
        port_guid: host.guid.0,
        plugged: Some((sim, host.node_guid.0)),
    }
}

impl Lab {
    /// The fabric, with no subnet manager yet.
    pub(crate) fn bare(spec: &str) -> Self {
        Self::of(as_installed(spec))
    }

    /// The same for a fabric that is taken as it is.
    pub(crate) fn of(fabric: Fabric) -> Self {
        let sim = simulate(&fabric);
        Self {
            manager: None,
            opensm: None,
            machine: Machine::new(&[card("mlx5_0", &sim, &fabric)]),
            sim,
            fabric,
            respawns: None,
        }
    }

    /// The fabric, with OpenSM running on a file of fresh tables.
    pub(crate) fn routed(spec: &str) -> Self {
        Self::routed_of(as_installed(spec))
    }

    /// The same for a fabric that is taken as it is.
    pub(crate) fn routed_of(fabric: Fabric) -> Self {
        let mut lab = Self::of(fabric);
        let routed = reweave_route::route(&lab.fabric, &Default::default()).unwrap();
        lab.put(&routed.proven);
        lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
        lab
    }

    /// The same, with a manager that has settled.
    pub(crate) fn managed(spec: &str, flags: &str, config: &str) -> Self {
        let mut lab = Self::routed(spec);
        lab.serve(&format!("{SERVE} {flags}"), config);
        lab.settled(|_| true);
        lab
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.sim.folder().join(name)
    }

    pub(crate) fn put(&self, tables: &dyn Certificate) {
        fs::create_dir_all(self.tables_file().parent().unwrap()).unwrap();
        let written = write_atomically(&self.tables_file(), |out| match is_plugged() {
            true => plugin_file::write(out, tables, &[]),
            false => lfts::write(out, tables),
        });
        written.unwrap();
    }

    /// The file that OpenSM's sweeps take the tables from.
    pub(crate) fn tables_file(&self) -> PathBuf {
        self.path(if is_plugged() {
            "state/plugin.tables"
        } else {
            "tables.lfts"
        })
    }

    fn host(&self) -> String {
        format!("H-{:016x}", first_host(&self.fabric).node_guid.0)
    }

    pub(crate) fn start_opensm(&mut self, args: &[&str]) -> &mut OpenSm {
        self.opensm = None;
        self.opensm = Some(OpenSm::spawn_on(&self.machine, args));
        self.note_pid();
        self.opensm()
    }

    pub(crate) fn start_opensm_with_plugin(&mut self, settings: &str) -> &mut OpenSm {
        self.start_opensm_with_plugin_by(Command::new(program("opensm")), settings)
    }

    pub(crate) fn start_opensm_with_plugin_by(
        &mut self,
        command: Command,
        settings: &str,
    ) -> &mut OpenSm {
        self.opensm = None;
        self.detach_the_dead();
        let opensm = opensm_with_plugin(command, &self.machine, self.sim.folder(), settings);
        self.opensm.insert(opensm)
    }

    /// Puts the program beside the plug-in, for an OpenSM that no manager has told of one.
    pub(crate) fn install_stand_in(&self) {
        fs::create_dir_all(self.path("lib")).unwrap();
        symlink(env!("CARGO_BIN_EXE_reweave"), self.path("lib/reweave")).unwrap();
    }

    /// Starts OpenSM on [`Self::tables_file`].
    pub(crate) fn start_opensm_on_file(&mut self) -> &mut OpenSm {
        if is_plugged() {
            return self.start_opensm_with_plugin("");
        }
        let file = self.path("tables.lfts");
        self.start_opensm(&["-R", "file,no_fallback", "-U", file.to_str().unwrap()])
    }

    pub(crate) fn restart_opensm(&mut self) {
        self.opensm().process().kill();
        self.detach_the_dead();
        self.opensm().restart();
        self.note_pid();
    }

    /// ibsim has room for ten clients, and one that is killed keeps its place.
    pub(crate) fn detach_the_dead(&self) {
        for line in self.sim.console("Attached").lines() {
            let words: Vec<&str> = line.split([' ', ':']).collect();
            if let ["Client", place, "", "pid", pid, ..] = words[..]
                && !fs::exists(format!("/proc/{pid}")).unwrap()
            {
                self.sim.console(&format!("X {place}"));
            }
        }
    }

    fn respawn(&mut self) {
        let Some(respawns) = self.respawns else {
            return;
        };
        if let Some(end) = self.opensm().process().ended() {
            let output = self.opensm().process().output();
            let last: Vec<&str> = output
                .lines()
                .rev()
                .filter(|l| !l.is_empty())
                .take(3)
                .collect();
            // A signal would be a crash on our file, or our SIGHUP at the wrong time.
            assert!(end.code().is_some(), "OpenSM ended with {end}: {last:?}");
            println!("OpenSM gave up with {end}: {last:?}");
            self.respawns = Some(respawns + 1);
            self.restart_opensm();
        }
    }

    /// OpenSM writes its own pid file only when it detaches.
    fn note_pid(&mut self) {
        let pid = self.opensm().process().pid();
        write_atomically(&self.path("opensm.pid"), |out| writeln!(out, "{pid}")).unwrap();
    }

    pub(crate) fn opensm(&mut self) -> &mut OpenSm {
        self.opensm.as_mut().expect("OpenSM has been started")
    }

    /// Has OpenSM sweep, and waits until it has.
    pub(crate) fn sweep(&mut self) {
        let sweeps = self.opensm().log().matches("SUBNET UP").count();
        self.opensm().process().signal("HUP");
        self.opensm().wait_for("SUBNET UP", sweeps + 1);
    }

    /// A program on the first host.
    pub(crate) fn command(&self, program: &str, line: &str) -> Command {
        let mut command = self.sim.command(program);
        command
            .env("SIM_HOST", self.host())
            .args(line.split_whitespace());
        command
    }

    pub(crate) fn reweave(&self, line: &str) -> Command {
        let plugged = (is_plugged() && line.contains(ON_FILE)).then(|| with_plugin(line));
        let mut command = self.command(
            env!("CARGO_BIN_EXE_reweave"),
            plugged.as_deref().unwrap_or(line),
        );
        self.machine.attach(&mut command);
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.reweave(line)
            .stdin(Stdio::null())
            .output()
            .unwrap()
            .into()
    }

    pub(crate) fn tool(&self, name: &str, line: &str) -> String {
        let run: Run = self.command(name, line).output().unwrap().into();
        run.exits(0).stdout
    }

    pub(crate) fn serve(&mut self, line: &str, config: &str) {
        self.manager = None;
        self.detach_the_dead();
        fs::write(self.path("reweave.toml"), config).unwrap();
        let line = format!("{line} --state state --config reweave.toml --listen 127.0.0.1:0");
        self.manager = Some(Daemon::spawn(
            &self.reweave(&line),
            &self.path("manager.log"),
        ));
    }

    pub(crate) fn manager(&mut self) -> &mut Daemon {
        self.manager.as_mut().expect("the manager has been started")
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(Address::Socket(self.path("state").join(SOCKET)), None)
    }

    /// Waits for a status that passes `test`. A failure shows what the manager has printed.
    #[track_caller]
    pub(crate) fn until(&mut self, test: impl Fn(&Status) -> bool) -> Status {
        let (start, client) = (Instant::now(), self.client());
        wait_until("the manager", || {
            self.respawn();
            let status = client.status();
            // Without a manager of the lab's own, it is the stand-in that is waited for.
            let is_meant = |status: &Status| (status.name == STAND_IN) == self.manager.is_none();
            if status
                .as_ref()
                .is_ok_and(|status| is_meant(status) && test(status))
            {
                return status.ok();
            }
            if let Some(end) = self.manager.as_mut().and_then(Daemon::ended) {
                panic!("{}\nthe manager has ended with {end}", self.log());
            }
            if start.elapsed() > PATIENCE {
                panic!("{}\nthe manager did not get there: {status:#?}", self.log());
            }
            None
        })
    }

    #[track_caller]
    pub(crate) fn settled(&mut self, test: impl Fn(&Status) -> bool) -> Status {
        self.until(|status| status.settled && test(status))
    }

    /// The end of what the manager and the plug-in have printed.
    pub(crate) fn log(&self) -> String {
        let log = fs::read_to_string(self.path("manager.log")).unwrap_or_default();
        let opensm = self.opensm.as_ref().map(OpenSm::log).unwrap_or_default();
        let of_plugin = opensm.lines().filter(|line| line.contains("reweave: "));
        let end = |lines: Vec<&str>| lines[lines.len().saturating_sub(80)..].join("\n");
        end(log.lines().collect()) + "\n" + &end(of_plugin.collect())
    }

    pub(crate) fn events(&self, kind: &str) -> Vec<Event> {
        let journal = self.client().journal(100_000).unwrap();
        journal
            .into_iter()
            .filter(|event| event.kind == kind)
            .collect()
    }

    pub(crate) fn part(&self, name: &str) -> Part {
        self.fabric.parts_named(name).unwrap()[0]
    }

    /// The switch through which most directed routes from the first host go.
    pub(crate) fn first_switch_above(&self) -> String {
        let fabric = &self.fabric;
        let host = fabric.adapter_by_guid(first_host(fabric).guid).unwrap();
        let (leaf, _) = fabric.home(Endpoint::Adapter(host)).unwrap();
        let above = fabric.channels_from(leaf).map(|c| fabric.channel(c).to);
        fabric.key(Part::Switch(above.min().unwrap()))
    }

    /// A part as ibsim's console names it.
    pub(crate) fn node(&self, part: Part) -> String {
        let switch = |switch| format!("\"S-{:016x}\"", self.fabric.switch(switch).guid.0);
        let (home, port) = match part {
            Part::Switch(id) => return switch(id),
            Part::Cable(id) => (self.fabric.channel(id).from, self.fabric.channel(id).port),
            Part::Adapter(id) => self.fabric.home(Endpoint::Adapter(id)).unwrap(),
        };
        format!("{}[{port}]", switch(home))
    }

    /// Types `verb`, a part and `rest` at ibsim's console.
    pub(crate) fn tell(&self, verb: &str, name: &str, rest: &str) {
        self.sim
            .console(format!("{verb} {} {rest}", self.node(self.part(name))).trim_end());
    }

    /// Unplugs parts so that the manager finds them all gone at once.
    pub(crate) fn unplug_together(&mut self, names: &[impl AsRef<str>]) {
        self.manager().signal("STOP");
        for name in names {
            self.tell("Unlink", name.as_ref(), "");
        }
        self.manager().signal("CONT");
    }

    /// Has a host or a switch stop answering OpenSM and the manager, with its links up.
    pub(crate) fn hang(&self, name: &str, hung: bool) {
        let node = match self.fabric.endpoint_named(name).unwrap() {
            Endpoint::Switch(id) => self.fabric.switch(id).guid,
            Endpoint::Adapter(id) => self.fabric.adapter(id).node_guid,
        };
        self.machine.hang(node.0, hung);
    }

    /// Begins to sample the tables from the last host.
    pub(crate) fn sample(&self) -> Sampler {
        let last = self.fabric.adapters().iter().rfind(|a| a.computes());
        self.sample_from(&last.unwrap().guid.to_string())
    }

    pub(crate) fn sample_from(&self, host: &str) -> Sampler {
        let Part::Adapter(host) = self.part(host) else {
            panic!("{host} is no host")
        };
        let node = format!("H-{:016x}", self.fabric.adapter(host).node_guid.0);
        let [discover, dump] = [("ibnetdiscover", ""), ("dump_fts", "-n")].map(|(name, line)| {
            let mut command = self.command(name, line);
            command.env("SIM_HOST", &node);
            command
        });
        Sampler::start(discover, dump)
    }

    /// For the time that hosts are cut off. OpenSM drops their entries, and a sampler that has not
    /// seen them go would count those as lost when they return.
    pub(crate) fn let_outage_be_seen(&mut self, sampler: &Sampler) {
        self.sweep();
        sampler.wait_for_sample();
    }

    pub(crate) fn read_back(&self) -> Audit {
        let (topology, dump) = (self.tool("ibnetdiscover", ""), self.tool("dump_fts", ""));
        let fabric = capture::read("ibnetdiscover", topology.as_bytes())
            .unwrap()
            .fabric;
        let routing = tables::read("dump_fts", dump.as_bytes(), &fabric)
            .unwrap()
            .routing;
        Audit {
            verdict: verify(&routing.fabric, &routing.tables, Scope::Adapters),
            routing,
        }
    }

    /// Reads the switches back, and asserts that their tables are proved.
    #[track_caller]
    pub(crate) fn proved(&self) -> Audit {
        let audit = self.read_back();
        assert!(audit.verdict.holds(), "{}\n{}", self.log(), audit.verdict);
        audit
    }
}

impl Audit {
    /// The pairs of hosts that pass through a switch or over a cable. None if it is not there.
    pub(crate) fn transit(&self, name: &str) -> u32 {
        let (fabric, loads) = (&self.routing.fabric, &self.verdict.loads);
        let load = |part| match part {
            Part::Cable(id) => loads[id.index()] + loads[fabric.channel(id).reverse.index()],
            Part::Switch(id) => {
                let all: u32 = fabric.switch_ids().map(|s| fabric.live_hosts_on(s)).sum();
                let own = fabric.live_hosts_on(id);
                let leaving: u32 = fabric.channels_from(id).map(|c| loads[c.index()]).sum();
                leaving - own * (all - own)
            }
            Part::Adapter(_) => 0,
        };
        fabric
            .parts_named(name)
            .unwrap_or_default()
            .into_iter()
            .map(load)
            .sum()
    }
}

/// The number of parts in a state.
pub(crate) fn out(status: &Status, state: State) -> usize {
    status
        .out_of_service
        .iter()
        .filter(|part| part.state == state)
        .count()
}

pub(crate) fn alarm<'a>(status: &'a Status, kind: &str) -> Option<&'a str> {
    let alarm = status.alarms.iter().find(|alarm| alarm.kind == kind);
    alarm.map(|alarm| alarm.text.as_str())
}
