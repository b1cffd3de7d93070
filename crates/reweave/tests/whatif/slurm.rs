use std::fs;

use reweave_testkit::{Reweave, Run, Slurm};

use super::{POD, SPLITTABLE, reweave};

/// All that a shell, `sbatch` or Slurm's file patterns could take for more than text.
const ODD: &str = "it's \"$(touch made)\" `touch made` %j;*\n#SBATCH --hold";

fn submit(slurm: &Slurm, reweave: &Reweave, folder: &str, args: &[&str]) -> Run {
    let mut command = reweave.command();
    slurm.attach(&mut command).current_dir(reweave.path(folder));
    command.args(args).output().unwrap().into()
}

#[test]
fn a_job_array_gives_the_single_run_byte_for_byte() {
    let (slurm, reweave) = (Slurm::start(), reweave());
    let compare = |line: &str, journal: String| {
        let mut args: Vec<_> = line.split(' ').chain(["--json"]).collect();
        let single = reweave.run_args(&args).exits(0).stdout;
        args.extend(["--slurm", "3", "--journal", &journal, "--sbatch=--time=10"]);
        let run = submit(&slurm, &reweave, "", &args).exits(0);
        assert_eq!(run.complains("runs shards 1-3 of 3").stdout, single);
        for shard in 1..=3 {
            let log = reweave.read(&format!("{journal}/shard-{shard}.log"));
            assert!(log.contains(&format!("\"{shard}/3\"")), "{log}");
        }
    };
    std::thread::scope(|scope| {
        for (number, line) in SPLITTABLE.into_iter().enumerate() {
            scope.spawn(move || compare(line, format!("journal{number}")));
        }
    });
    let jobs = slurm.run("squeue", &["--states=completed", "--array", "--noheader"]);
    assert_eq!(jobs.lines().count(), 9, "{jobs}");
}

#[test]
fn names_and_paths_stay_text_in_the_job() {
    let (slurm, reweave) = (Slurm::start(), reweave());
    let (capture, name) = (format!("{ODD}.topo"), "it's $(touch made)");
    fs::create_dir(reweave.path(ODD)).unwrap();
    reweave.write(&format!("{ODD}/{capture}"), POD.replace("spine-2", name));
    let mut args = vec!["whatif", &capture, "--among", name, "--among", "leaf-1"];
    let single = submit(&slurm, &reweave, ODD, &args).exits(0).stdout;
    args.extend(["--slurm=2", "--journal", ODD]);
    assert_eq!(submit(&slurm, &reweave, ODD, &args).exits(0).stdout, single);
    assert!(
        reweave
            .read(&format!("{ODD}/{ODD}/shard-2.log"))
            .contains("2/2 is done")
    );
    assert_eq!(
        fs::read_dir(reweave.path(ODD)).unwrap().count(),
        2,
        "no stray file"
    );
}

#[test]
fn only_the_shards_that_are_missing_are_submitted_again() {
    let (slurm, reweave) = (Slurm::start(), reweave());
    let run = |flags: &str| {
        let line = format!("whatif pod.topo --slurm 4 --journal j {flags}");
        submit(
            &slurm,
            &reweave,
            "",
            &Vec::from_iter(line.split_whitespace()),
        )
    };
    run("--sbatch=--partition=none")
        .exits(2)
        .complains("sbatch submitted no job");
    run("--sbatch=--array=1,3")
        .exits(2)
        .complains("lacks 15 of 30 trials; see j/shard-2.log");
    let rest = run("").exits(0).complains("runs shards 2,4 of 4");
    assert_eq!(rest.stdout, reweave.run("whatif pod.topo").stdout);
}
