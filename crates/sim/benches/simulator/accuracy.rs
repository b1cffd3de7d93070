//! Against BookSim 2's results for its default router.

use reweave_header::Kind;
use reweave_sim::Experiment;

use crate::{build, run, verdict};

/// A spec, its router and virtual channels, and BookSim's latency at each of [`LOADS`] and what it
/// accepts when overloaded.
type Case = (&'static str, Kind, u8, [Option<f64>; 3], f64);

const LOADS: [f64; 3] = [0.1, 0.2, 0.3];
#[rustfmt::skip]
const CASES: [Case; 6] = [
    ("mesh:8x8", Kind::Dor, 2, [Some(43.0), Some(47.7), Some(60.0)], 0.385),
    ("mesh:8x8", Kind::Dor, 1, [None, Some(55.2), None], 0.279),
    ("torus:8x8", Kind::Dor, 2, [Some(36.5), Some(40.7), Some(47.9)], 0.394),
    ("hypercube:6", Kind::Dor, 2, [Some(30.4), Some(32.1), Some(34.2)], 0.851),
    ("fattree:levels=3,radix=8,pods=4", Kind::UpDown, 2, [Some(33.0), Some(35.8), Some(39.7)], 0.617),
    ("fattree:levels=3,radix=32,pods=16", Kind::UpDown, 2, [Some(36.2), Some(40.0), Some(45.6)], 0.535),
];

pub(crate) fn table() {
    println!("| Network | VCs | Latency at 0.1 | 0.2 | 0.3 | Accepted at 1.0 | Within 3% and 5% |");
    println!("|---|---:|---:|---:|---:|---:|---|");
    for (spec, kind, vcs, latencies, overloaded) in CASES {
        let fabric = build(spec);
        let mut experiment = Experiment::with_router(&fabric, kind);
        experiment.model.vcs = Some(vcs);
        experiment.cycles = Some(if fabric.adapters().len() > 64 {
            4_000
        } else {
            100_000
        });
        let accepted = run(&experiment, 1.0).accepted;
        let mut met = (accepted / overloaded - 1.0).abs() <= 0.05;
        print!("| `{spec}` | {vcs} |");
        for (load, theirs) in LOADS.into_iter().zip(latencies) {
            if let Some(theirs) = theirs {
                let ours = run(&experiment, load).latency.mean.expect("packets arrive");
                met &= (ours / theirs - 1.0).abs() <= 0.03;
                print!(" {ours:.1} ({theirs:.1})");
            }
            print!(" |");
        }
        println!(" {accepted:.3} ({overloaded:.3}) | {} |", verdict(met));
    }
}
