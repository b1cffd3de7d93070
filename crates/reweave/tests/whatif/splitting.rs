use std::fs;

use reweave_testkit::{Daemon, wait_until};

use super::{POD, SPLITTABLE, reweave};

#[test]
fn merged_shards_are_the_single_run_byte_for_byte() {
    let reweave = reweave();
    for line in SPLITTABLE {
        let run = |flags: &str| reweave.run(&format!("{line} {flags}"));
        run("--shard 3/3").exits(0).prints("3/3 is done");
        run("--shard 1/3 --threads 1").exits(0);
        run("--merge").exits(2).complains("run the other shards");
        assert_eq!(run("--shard 2/3 --json").exits(0).json()["shard"], "2/3");
        for form in ["--csv out", "--json"] {
            let single = run(&format!("{form} --threads 3")).exits(0).stdout;
            assert_eq!(run(&format!("{form} --merge")).exits(0).stdout, single);
        }
    }
}

#[test]
fn a_killed_run_resumes_where_it_was() {
    let reweave = reweave();
    for (line, name) in [
        (
            "whatif bridge:6x5 --faults 2 --samples 1500 --json",
            "campaign",
        ),
        (
            "sim mesh:4x4 --sweep=0.005:0.3:0.005 --cycles 4000 --json",
            "sweep",
        ),
    ] {
        let resumable = format!("{line} --journal {name}");
        let journal = reweave.path(name).join("shard-1-of-1.journal");
        let read = || fs::read_to_string(&journal).unwrap_or_default();
        let mut command = reweave.command();
        command.args(resumable.split(' ')).args(["--threads", "1"]);
        let mut first = Daemon::spawn(&command, &reweave.path("log"));
        wait_until("some results", || {
            (read().lines().count() > 3).then_some(())
        });
        first.kill();
        let before = read();

        let resumed = reweave.run(&resumable).exits(0).complains("resuming");
        assert_eq!(resumed.stdout, reweave.run(line).exits(0).stdout);
        assert!(read().starts_with(&before) && read().len() > before.len());
        let tasks = before.lines().next().unwrap().rsplit(' ').next().unwrap();
        assert_eq!((read().lines().count() - 1).to_string(), tasks, "each once");
    }
}

#[test]
fn a_journal_is_refused_for_any_other_campaign() {
    let reweave = reweave();
    reweave.write("slow.topo", POD.replace("4xHDR", "4xEDR"));
    reweave
        .run("route pod.topo --engine general -o other.rwt")
        .exits(0);
    let whatif = "whatif pod.topo --samples 5";
    let sim = "sim pod.topo --sweep=0.1:0.2:0.1 --cycles 300";
    for (folder, line, others) in [
        (
            "a",
            whatif,
            [
                "--seed 2",
                "--job 0-3",
                "--down spine-3",
                "--tables other.rwt",
            ],
        ),
        (
            "b",
            sim,
            [
                "--seed 2",
                "--vcs 3",
                "--at 9:fail=spine-3",
                "--tables other.rwt",
            ],
        ),
    ] {
        let run = |line: &str| reweave.run(&format!("{line} --journal {folder}"));
        let first = run(line).exits(0).stdout;
        let others = others.map(|flags| format!("{line} {flags}"));
        for other in others.iter().chain([&line.replace("pod", "slow")]) {
            run(other).exits(2).complains("another campaign");
        }
        assert_eq!(run(line).exits(0).stdout, first);
    }
    let another_view = format!("{whatif} --journal a --merge --rank-by load --top 2");
    reweave.run(&another_view).exits(0);
}
