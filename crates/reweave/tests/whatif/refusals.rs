use super::reweave;

#[test]
fn bad_usage_is_refused_with_its_cause() {
    let reweave = reweave();
    for (flags, cause) in [
        (
            "--faults 10",
            "30,045,015 trials, past the limit of 1,000,000; give --samples",
        ),
        ("--samples 99999999999", "past the limit of 1,000,000"),
        ("--faults 31", "too few for 31"),
        ("--faults 0", "--faults"),
        ("--seed 3", "--samples"),
        ("--kinds fans", "is not cables, switches"),
        ("--among spine-9", "no part is called"),
        ("--among spine-1 --down spine-1", "no working part"),
        ("--mtbf 5y", "--mttr"),
        ("--mtbf 5 --mttr 1h", "such as 36h"),
        ("--mtbf NaNy --mttr 1h", "such as 36h"),
        ("--mtbf 5y --mttr cable=1h", "--mttr: no time for a switch"),
        (
            "--mtbf 5y --mtbf host=1y --mttr 1h",
            "none is among the parts",
        ),
        ("--mtbf 1s --mttr 1s --duration 1y", "shorter --duration"),
        ("--job node99", "--job"),
        ("--job node01 --down leaf-1", "the job cannot start"),
        ("--service --faults 2", "cannot be used with"),
        ("--service --load-factor 0.5", "from 1 up"),
        ("mesh:3 --service", "one FABRIC"),
        ("mesh:3 --among spine-1", "mesh:3: --among"),
        ("--shard 0/2", "I from 1 to N"),
        ("--shard 1/2 --merge", "cannot be used with"),
        ("--journal pod.topo", "pod.topo: "),
    ] {
        let run = reweave.run(&format!("whatif pod.topo {flags}"));
        assert!(run.exits(2).complains(cause).stdout.is_empty(), "{flags}");
    }
    reweave
        .run("sim mesh:3 --shard 1/2")
        .exits(2)
        .complains("need --sweep");
}

#[test]
fn slurm_is_refused_where_there_is_no_sbatch() {
    let reweave = reweave();
    let mut command = reweave.command();
    command.args(["whatif", "pod.topo", "--slurm", "2"]);
    let run = reweave_testkit::Run::from(command.env("PATH", reweave.path("")).output().unwrap());
    run.exits(2).complains("cannot run sbatch");
}
