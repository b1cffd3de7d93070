use std::collections::{BTreeMap, BTreeSet};

use reweave_campaign::{Campaign, Candidate, Design, Error, Kind, Measure, Reliability, Subject};
use reweave_fabric::{Fabric, Part, Port, State, SwitchId};
use reweave_prove::Scope;
use reweave_repair::Planner;

use super::{conduct, fabric, named, routed, subject, subject_of, undelivered};

const SINGLES: Design = Design::Every { faults: 1 };

fn cables_and_switches(fabric: &Fabric) -> Vec<Candidate> {
    let kinds = [Kind::Cable, Kind::Switch];
    kinds.map(|kind| Candidate::all(fabric, kind)).concat()
}

#[test]
fn each_trial_agrees_with_a_planner_of_its_own_and_the_slow_checker() {
    for spec in ["bridge:3x3,hosts=2", "fattree:levels=3,radix=4", "mesh:3x3"] {
        let routing = routed(fabric(spec));
        let (subject, before) = (subject_of(&routing), &routing.fabric);
        let design = Design::Random {
            faults: 2,
            samples: 40,
            seed: 5,
        };
        let campaign = Campaign::new(&subject, cables_and_switches(before), design).unwrap();
        for (trial, harm) in conduct(&campaign).into_iter().enumerate() {
            let failing = campaign.failing(trial);
            let parts: Vec<Part> = failing.iter().flat_map(|c| c.parts.clone()).collect();
            let after = before.with_state(&parts, State::Down);
            let live = after.adapter_ids().filter(|&a| after.adapter_is_live(a));
            let live: Vec<_> = live.collect();
            assert_eq!(parts.len(), 2);
            assert_eq!(harm.lost_hosts, before.adapters().len() - live.len());
            assert_eq!(harm.cut_off_hosts, live.len() - after.islands().adapters(0));
            assert_eq!(
                harm.broken_pairs,
                undelivered(&after, &routing.tables, &live)
            );

            let plan = Planner::new(routing.clone()).plan(&after).unwrap();
            let loads = reweave_oracle::check(&after, plan.end().tables()).loads;
            assert_eq!(Some(harm.max_load), loads.into_iter().max(), "{spec}");
            assert_eq!(harm.changed_entries, plan.summary().changed_entries);
        }
    }
}

#[test]
fn every_pair_finds_exactly_those_that_cut_a_corner_off_a_mesh() {
    let subject = subject("mesh:3x3");
    let cables = Candidate::all(subject.fabric(), Kind::Cable);
    let campaign = Campaign::new(&subject, cables, Design::Every { faults: 2 }).unwrap();
    let harms = conduct(&campaign);
    let outlook = campaign.outlook(&harms);
    assert_eq!((outlook.trials, outlook.unrepaired), (66, 0));
    assert_eq!(outlook.cutting_off.count, 4);
    assert_eq!(outlook.cutting_off.low, outlook.cutting_off.high);

    let worst = Measure::Hosts.rank(&harms);
    let cut_off: Vec<_> = worst.iter().map(|&n| harms[n].cut_off_hosts).collect();
    assert_eq!(cut_off[..5], [1, 1, 1, 1, 0]);
    let blame = campaign.blame(&harms);
    let (rim, spokes) = blame.split_at(8);
    assert!(rim.iter().all(|b| (b.trials, b.cutting_off) == (11, 1)));
    assert!(
        spokes
            .iter()
            .all(|b| b.candidate.description.contains("(1,1)"))
    );
}

#[test]
fn the_ranking_follows_the_measure_that_is_asked_for() {
    let subject = subject("bridge:4x3,hosts=2");
    let campaign = Campaign::new(&subject, cables_and_switches(subject.fabric()), SINGLES).unwrap();
    let harms = conduct(&campaign);
    let ranked = |by: Measure| by.rank(&harms).into_iter().map(|trial| &harms[trial]);
    assert!(ranked(Measure::Hosts).take(12).all(|h| h.lost_hosts == 2));
    assert!(
        ranked(Measure::Pairs)
            .rev()
            .is_sorted_by_key(|h| h.broken_pairs)
    );
    assert!(
        ranked(Measure::Entries)
            .rev()
            .is_sorted_by_key(|h| h.changed_entries)
    );
    assert!(ranked(Measure::Load).rev().is_sorted_by_key(|h| h.max_load));
    assert!(
        ranked(Measure::Hops)
            .rev()
            .is_sorted_by_key(|h| h.mean_hops)
    );
}

#[test]
fn a_seed_fixes_the_random_sets() {
    let subject = subject("torus:4x5");
    let sets = |seed| {
        let design = Design::Random {
            faults: 4,
            samples: 20,
            seed,
        };
        let campaign = Campaign::new(&subject, cables_and_switches(subject.fabric()), design);
        let campaign = campaign.unwrap();
        let keys = |n| Vec::from_iter(campaign.failing(n).iter().map(|c| c.key.clone()));
        (0..20).map(keys).collect::<BTreeSet<_>>()
    };
    assert_eq!(sets(1), sets(1));
    assert_eq!(sets(1).len(), 20);
    assert!(sets(1).is_disjoint(&sets(2)));
}

#[test]
fn a_campaign_that_cannot_finish_is_refused_with_its_size() {
    let subject = subject("torus:8x8");
    let cables = Candidate::all(subject.fabric(), Kind::Cable);
    let refusal = |design| {
        let refused = Campaign::new(&subject, cables.clone(), design);
        refused.unwrap_err().to_string()
    };
    assert!(refusal(Design::Every { faults: 4 }).contains("10,668,000 trials"));
    assert!(refusal(Design::Every { faults: 64 }).contains("over 10^19"));
    assert!(refusal(Design::Every { faults: 129 }).contains("too few"));
    let by_rate = |kind, mtbf| Design::Rates {
        rates: BTreeMap::from([(kind, Reliability { mtbf, mttr: 1.0 })]),
        duration: 1e9,
        samples: 10,
        seed: 1,
    };
    assert!(refusal(by_rate(Kind::Cable, 1.0)).contains("would fail or return"));
    assert!(refusal(by_rate(Kind::Cable, f64::NAN)).contains("each cable needs"));
    assert!(refusal(by_rate(Kind::Switch, 1e12)).contains("each cable needs"));
}

#[test]
fn damage_from_before_is_repaired_first_and_blamed_on_no_fault() {
    let mut routing = routed(fabric("fattree:levels=2,radix=8"));
    let spine = routing
        .fabric
        .switch_ids()
        .find(|&s| routing.fabric.live_hosts_on(s) == 0);
    routing.fabric = (routing.fabric).with_state(&[Part::Switch(spine.unwrap())], State::Down);
    let subject = subject_of(&routing);
    assert!(subject.mended() > 0);
    assert_eq!(Candidate::all(subject.fabric(), Kind::Cable).len(), 24);

    let campaign = Campaign::new(&subject, named(subject.fabric(), &["host0"]), SINGLES).unwrap();
    let harm = campaign.trial(0);
    assert_eq!(
        (harm.lost_hosts, harm.broken_pairs, harm.changed_entries),
        (1, 0, 0)
    );
}

#[test]
fn a_drained_cable_still_connects_in_a_fault() {
    let ring = fabric("torus:5");
    let cables = Candidate::all(&ring, Kind::Cable);
    let subject = subject_of(&routed(ring.with_state(&cables[0].parts, State::Drained)));
    let campaign = Campaign::new(&subject, cables, SINGLES).unwrap();
    let outlook = campaign.outlook(&conduct(&campaign));
    assert_eq!((outlook.cutting_off.count, outlook.unrepaired), (0, 0));
}

#[test]
fn tables_that_can_deadlock_are_refused() {
    let mut routing = routed(fabric("torus:5"));
    let ring = routing.fabric.clone();
    let onward = |switch: SwitchId| -> Port {
        let mut channels = ring.channels_from(switch).map(|c| ring.channel(c));
        channels
            .find(|c| c.to.0 == (switch.0 + 1) % 5)
            .unwrap()
            .port
    };
    for (lid, owner) in ring.lids() {
        let others = ring
            .switch_ids()
            .filter(|&s| s != ring.home(owner).unwrap().0);
        others.for_each(|switch| routing.tables.set(switch, lid, onward(switch)));
    }
    assert!(matches!(
        Subject::new(routing, Scope::Adapters),
        Err(Error::Cycle)
    ));
}
