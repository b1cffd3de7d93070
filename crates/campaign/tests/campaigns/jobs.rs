use std::collections::BTreeMap;

use reweave_campaign::{Campaign, Candidate, Design, Error, Kind, Reliability, Share};
use reweave_fabric::{AdapterId, Part, State};

use super::{conduct, fabric, routed, subject, subject_of, undelivered};

/// The interval is for 95%. Twice its reach makes a miss a defect, not bad luck with the seed.
#[track_caller]
fn assert_covers(share: Share, truth: f64) {
    let reach = share.high - share.low;
    assert!(reach < 0.07, "{share:?}");
    assert!((share.share - truth).abs() < reach, "{share:?} and {truth}");
}

#[test]
fn without_shielding_a_job_is_hit_exactly_where_the_old_tables_lose_one_of_its_pairs() {
    let routing = routed(fabric("bridge:4x3,hosts=2"));
    let (subject, before) = (subject_of(&routing), &routing.fabric);
    let hosts = [0, 1, 9, 22].map(AdapterId);
    let candidates = [Kind::Cable, Kind::Switch, Kind::Host].map(|k| Candidate::all(before, k));
    let campaign = Campaign::new(&subject, candidates.concat(), Design::Every { faults: 1 });
    let campaign = campaign.unwrap().with_job(hosts.to_vec()).unwrap();
    let harms = conduct(&campaign);
    for (trial, harm) in harms.iter().enumerate() {
        let after = before.with_state(&campaign.failing(trial)[0].parts, State::Down);
        let lost = undelivered(&after, &routing.tables, &hosts);
        assert_eq!(harm.job_hit_unshielded, lost > 0, "trial {trial}");
        if harm.hitless {
            let bereft = hosts.iter().any(|&host| !after.adapter_is_live(host));
            assert_eq!(harm.job_hit_shielded, bereft, "trial {trial}");
        }
    }
    let job = campaign.outlook(&harms).job.unwrap();
    assert_eq!(job.unshielded.count, job.exposed_parts);
    assert!(job.shielded.count < job.unshielded.count);
}

#[test]
fn the_sampled_chance_of_a_hit_agrees_with_the_closed_form() {
    let subject = subject("fattree:levels=2,radix=8");
    let (mtbf, mttr) = (100.0, 2.0);
    for duration in [0.0, 10.0] {
        let design = Design::Rates {
            rates: BTreeMap::from([(Kind::Switch, Reliability { mtbf, mttr })]),
            duration,
            samples: 1_500,
            seed: 3,
        };
        let switches = Candidate::all(subject.fabric(), Kind::Switch);
        let campaign = Campaign::new(&subject, switches, design).unwrap();
        let campaign = campaign.with_job((0..8).map(AdapterId).collect()).unwrap();
        let outlook = campaign.outlook(&conduct(&campaign));
        let (job, lasts) = (
            outlook.job.unwrap(),
            mtbf / (mtbf + mttr) * (-duration / mtbf).exp(),
        );
        // The job fills two leaves, and its paths take all four spines.
        assert_eq!((job.exposed_parts, outlook.unrepaired), (6, 0));
        assert_covers(job.unshielded, 1.0 - lasts.powi(6));
        assert_covers(job.shielded, 1.0 - lasts.powi(2));
        assert_covers(outlook.losing_hosts, 1.0 - lasts.powi(8));
    }
}

#[test]
fn parts_come_back_during_a_long_trial() {
    let subject = subject("fattree:levels=2,radix=4");
    let (mtbf, mttr) = (1.0, 1e-6);
    let design = Design::Rates {
        rates: BTreeMap::from([(Kind::Cable, Reliability { mtbf, mttr })]),
        duration: 10.0,
        samples: 1,
        seed: 1,
    };
    let cables = Candidate::all(subject.fabric(), Kind::Cable);
    let campaign = Campaign::new(&subject, cables, design).unwrap();
    let harm = campaign.trial(0);
    assert_eq!(campaign.failing(0).len(), 8, "every cable fails");
    assert_eq!((harm.cut_off_hosts, harm.error), (0, None));
    assert!(harm.stages > 80);
}

#[test]
fn a_job_on_a_host_that_is_down_is_refused() {
    let degraded = fabric("mesh:3").with_state(&[Part::Adapter(AdapterId(1))], State::Down);
    let subject = subject_of(&routed(degraded));
    let cables = Candidate::all(subject.fabric(), Kind::Cable);
    let campaign = Campaign::new(&subject, cables, Design::Every { faults: 1 }).unwrap();
    let refused = campaign.with_job(vec![AdapterId(0), AdapterId(1)]);
    assert!(matches!(refused, Err(Error::JobCannotStart(host)) if host.starts_with("host1")));
}
