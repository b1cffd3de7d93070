//! What switches have that ibsim's lack: ways round their tables, wide counters, and keys.

use std::fs;
use std::time::Instant;

use reweave_fabric::{Endpoint, Part, State};
use reweave_formats::capture;
use reweave_testkit::{Target, wait_until};

use crate::lab::{BRISK, Lab, SERVE, SMALL, alarm, as_installed, out};

const ADAPTIVE_ROUTING_INFO: u16 = 0xff20;
const CLASS_PORT_INFO: u16 = 0x01;
const PORT_COUNTERS: u16 = 0x12;
const PORT_COUNTERS_EXTENDED: u16 = 0x1d;

fn route(lab: &mut Lab, more: &[&str]) {
    let routed = reweave_route::route(&lab.fabric, &Default::default()).unwrap();
    lab.put(&routed.proven);
    let file = lab.path("tables.lfts");
    let on_file = ["-R", "file,no_fallback", "-U", file.to_str().unwrap()];
    lab.start_opensm(&[&on_file, more].concat())
        .wait_for("SUBNET UP", 1);
}

fn made_by(vendor: &str) -> Lab {
    let mut text = Vec::new();
    capture::write(&mut text, &as_installed(SMALL)).unwrap();
    let text = String::from_utf8(text).unwrap();
    let text = text.replace("vendid=0x0\n", &format!("vendid={vendor}\n"));
    let mut lab = Lab::of(capture::read("capture", text.as_bytes()).unwrap().fabric);
    lab.put(
        &reweave_route::route(&lab.fabric, &Default::default())
            .unwrap()
            .proven,
    );
    lab.start_opensm_on_file().wait_for("SUBNET UP", 1);
    lab
}

#[test]
pub(crate) fn shield_hashing_and_adaptive_routing_refuse_writing_on_the_switches_of_nvidia_and_of_bull()
 {
    for vendor in ["0x2c9", "0x119f"] {
        let lab = made_by(vendor);
        let (file, running) = (fs::read(lab.tables_file()).unwrap(), lab.proved());
        let sampler = lab.sample();
        // All that a switch supports, with nothing turned on.
        let mut supported = [0; 64];
        (supported[3], supported[20]) = (0x0e, 0xde);
        let switches = lab.fabric.switches().iter().map(|s| Target::Node(s.guid.0));
        let switches: Vec<Target> = switches.collect();
        for &switch in &switches {
            lab.machine
                .answer(switch, ADAPTIVE_ROUTING_INFO, &supported);
        }
        lab.run("verify live live")
            .prints("adaptive routing: not detected");

        for (byte, bit, name) in [
            (3, 0x01, "DETECTED;"),
            (3, 0x10, "with SHIELD"),
            (22, 0x80, "with hash-based forwarding"),
        ] {
            let mut info = supported;
            info[byte] |= bit;
            lab.machine
                .answer(switches[30], ADAPTIVE_ROUTING_INFO, &info);
            lab.run(&format!("{SERVE} --listen 127.0.0.1:0"))
                .exits(2)
                .complains(name)
                .complains("may turn adaptive routing off");
        }
        assert!(fs::read(lab.tables_file()).unwrap() == file);
        assert_eq!(lab.proved().routing, running.routing);
        sampler.finish().assert_no_loss();
    }
}

#[test]
fn service_levels_that_only_separate_classes_of_traffic_stop_nothing() {
    let mut lab = Lab::bare(SMALL);
    let hosts = lab.fabric.adapters();
    let storage = format!("{}-{}", hosts[20].guid, hosts[39].guid);
    let query = format!(
        "--src-to-dst {}:{}",
        hosts[0].address.lid, hosts[30].address.lid
    );
    let policy =
        format!("qos-ulps\ndefault : 0\nany, target-port-guid {storage} : 1\nend-qos-ulps\n");
    let path = lab.path("qos.conf");
    fs::write(&path, policy).unwrap();
    route(&mut lab, &["-Q", "-Y", path.to_str().unwrap()]);
    let record = lab.tool("saquery", &query);
    let level = record.lines().find(|line| line.trim().starts_with("sl."));
    assert!(level.unwrap().ends_with("0x1"), "{record}");

    let sampler = lab.sample();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    lab.settled(|_| true);
    assert!(
        lab.events("assumes")[0]
            .text
            .contains("several lanes: not detected")
    );
    lab.tell("Unlink", "leaf(2,1)", "");
    lab.settled(|status| out(status, State::Down) == 1);
    lab.proved();
    sampler.finish().assert_no_loss();
}

fn counters_of(lab: &Lab, switch: &str, port: u8) -> Target {
    let Part::Switch(switch) = lab.part(switch) else {
        unreachable!()
    };
    Target::Counters(lab.fabric.switch(switch).address.lid.0, port)
}

fn counter_alarm(lab: &mut Lab, text: Option<&str>) {
    lab.until(|status| match (alarm(status, "counters"), text) {
        (Some(alarm), Some(text)) => alarm.contains(text),
        (alarm, text) => alarm == text,
    });
}

#[test]
pub(crate) fn a_counter_that_is_saturated_or_unreadable_is_reported_and_a_wide_one_goes_on_counting()
 {
    let mut lab = Lab::routed(SMALL);
    let set_wide = |lab: &Lab, symbol_errors: u64| {
        let mut counters = [0; 80];
        counters[72..].copy_from_slice(&symbol_errors.to_be_bytes());
        let port = counters_of(lab, "leaf(3,1)", 4);
        lab.machine.answer(port, PORT_COUNTERS_EXTENDED, &counters);
    };
    let has_wide_counters = [1, 1, 0, 0, 0, 0, 0, 0x40];
    let agent = counters_of(&lab, "leaf(3,1)", 0);
    lab.machine
        .answer(agent, CLASS_PORT_INFO, &has_wide_counters);
    set_wide(&lab, 1 << 40);
    for link in ["leaf(1,1):3", "leaf(3,1):4"] {
        lab.tell(
            "PerformanceSet",
            link,
            "PortCounters.SymbolErrorCounter=65535",
        );
    }
    let sampler = lab.sample();
    lab.serve(&format!("{SERVE} --pause 0"), BRISK);
    let saturated = "saturated on 1 port, such as SymbolErrorCounter of port 3 of leaf(1,1)";
    counter_alarm(&mut lab, Some(saturated));
    lab.tell(
        "PerformanceSet",
        "leaf(1,1):3",
        "PortCounters.SymbolErrorCounter=0",
    );
    counter_alarm(&mut lab, None);

    let port = counters_of(&lab, "leaf(2,2)", 7);
    lab.machine.drop_requests(port, PORT_COUNTERS, true);
    counter_alarm(
        &mut lab,
        Some("1 port cannot be read, such as port 7 of leaf(2,2)"),
    );
    lab.machine.drop_requests(port, PORT_COUNTERS, false);
    counter_alarm(&mut lab, None);

    assert_eq!(lab.settled(|_| true).drains, []);
    set_wide(&lab, (1 << 40) + 500);
    let drains = lab.settled(|status| !status.drains.is_empty()).drains;
    assert!(drains[0].reason.contains("500 symbol errors"));
    assert_eq!(lab.proved().transit("leaf(3,1):4"), 0);
    sampler.finish().assert_no_loss();
}

/// Gives one port, or all, a key of its own. Returns the lines of `guid2mkey` for that.
fn protect(lab: &Lab, only: Option<Endpoint>, secret: u64) -> String {
    let fabric = &lab.fabric;
    let ports = fabric
        .endpoints()
        .filter(|&e| only.is_none_or(|only| only == e));
    let lines = ports.map(|endpoint| {
        let (port, node) = match endpoint {
            Endpoint::Switch(id) => (fabric.switch(id).port_guid, fabric.switch(id).guid),
            Endpoint::Adapter(id) => (fabric.adapter(id).guid, fabric.adapter(id).node_guid),
        };
        lab.machine.protect(node.0, port.0 ^ secret);
        format!("{port} {:#018x}\n\n", port.0 ^ secret)
    });
    lines.collect()
}

#[test]
fn keys_differ_by_port_a_refused_one_is_sent_ever_more_rarely_and_a_new_file_is_read() {
    let mut lab = Lab::routed(SMALL);
    wait_until("OpenSM to store who is next to whom", || {
        fs::copy(lab.opensm().file("neighbors"), lab.path("neighbors"))
            .ok()
            .filter(|&bytes| bytes > 0)
    });
    let mut keys = protect(&lab, None, 0xa << 60);
    fs::write(lab.path("guid2mkey"), &keys).unwrap();
    let sampler = lab.sample();
    lab.serve(&format!("{SERVE} --pause 0 --m-key-file guid2mkey"), BRISK);
    let status = lab.settled(|_| true);
    assert_eq!(status.adapters, lab.fabric.adapters().len());
    assert_eq!(lab.machine.counts().wrong_keys, 0);

    let began = Instant::now();
    keys += &protect(&lab, lab.fabric.endpoint_named("host7").ok(), 0xb << 60);
    lab.sweep();
    lab.until(|status| alarm(status, "keys").is_some());
    lab.run("drain leaf(2,1) --reason fan --state state")
        .exits(0);
    lab.until(|_| began.elapsed().as_secs() >= 4);
    // Two attempts, and then one whenever the time has doubled, although it polls 20 times a second.
    let most = 3 + (4 * began.elapsed().as_secs() + 5).ilog2();
    assert!((3..=u64::from(most)).contains(&lab.machine.counts().wrong_keys));
    fs::write(lab.path("guid2mkey"), &keys).unwrap();
    lab.settled(|status| status.alarms.is_empty());

    let keys = protect(&lab, None, 0xc << 60);
    // The first switch may have refused its key earlier, with an alarm and a count of its own.
    let is_refused_here =
        |text: &str| text.contains("local InfiniBand node") && text.contains("M_Key");
    lab.until(|status| alarm(status, "fabric").is_some_and(is_refused_here));
    let (began, before) = (Instant::now(), lab.machine.counts().wrong_keys);
    lab.until(|_| began.elapsed().as_secs() >= 4);
    let most = 1 + (4 * began.elapsed().as_secs() + 5).ilog2();
    assert!(lab.machine.counts().wrong_keys - before <= most.into());
    fs::write(lab.path("guid2mkey"), keys).unwrap();
    lab.settled(|status| status.alarms.is_empty());
    lab.run("restore leaf(2,1) --state state").exits(0);
    assert!(lab.proved().transit("leaf(2,1)") > 0);
    sampler.finish().assert_no_loss();
}
