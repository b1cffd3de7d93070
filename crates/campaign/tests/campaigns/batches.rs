use std::fs;
use std::path::Path;
use std::sync::Mutex;

use reweave_campaign::Harm;
use reweave_campaign::batch::{Batch, Fingerprint, JournalError, Shard};
use reweave_repair::Method;
use tempfile::tempdir;

const TASKS: usize = 7;
const FILE: &str = "shard-1-of-1.journal";

fn open(folder: &Path) -> Result<Batch<f64>, JournalError> {
    Batch::open(folder, &Fingerprint::new("roots"), TASKS)
}

fn root(task: usize) -> Result<f64, JournalError> {
    Ok((task as f64).sqrt())
}

fn all_roots() -> Option<Vec<f64>> {
    (0..TASKS).map(|task| root(task).ok()).collect()
}

/// The tasks that had to be done.
fn resume(folder: &Path, shard: &str) -> Vec<usize> {
    let done = Mutex::new(Vec::new());
    let work = |task| root(task).inspect(|_| done.lock().unwrap().push(task));
    open(folder)
        .unwrap()
        .run(shard.parse().unwrap(), work)
        .unwrap();
    let mut done = done.into_inner().unwrap();
    done.sort_unstable();
    done
}

#[test]
fn shards_of_any_counts_add_up_and_repeat_nothing() {
    let folder = tempdir().unwrap();
    assert_eq!(resume(folder.path(), "2/3"), [1, 4]);
    assert_eq!(open(folder.path()).unwrap().into_results(), None);
    assert_eq!(resume(folder.path(), "1/2"), [0, 2, 6]);
    assert_eq!(resume(folder.path(), "9/9"), [0; 0]);
    assert_eq!(resume(folder.path(), "1/1"), [3, 5]);
    assert_eq!(open(folder.path()).unwrap().into_results(), all_roots());
}

#[test]
fn a_journal_that_ends_at_any_byte_resumes_from_its_whole_lines() {
    let folder = tempdir().unwrap();
    resume(folder.path(), "1/1");
    let text = fs::read(folder.path().join(FILE)).unwrap();
    for length in 0..=text.len() {
        fs::write(folder.path().join(FILE), &text[..length]).unwrap();
        let lines = text[..length].iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!(
            resume(folder.path(), "1/1").len(),
            TASKS - lines.saturating_sub(1)
        );
        let batch = open(folder.path()).unwrap();
        assert_eq!((batch.damaged(), batch.into_results()), (0, all_roots()));
    }
}

#[test]
fn a_damaged_line_is_done_again() {
    let folder = tempdir().unwrap();
    resume(folder.path(), "1/1");
    let text = fs::read_to_string(folder.path().join(FILE)).unwrap();
    fs::write(folder.path().join(FILE), text.replace(" 4 2.0", " 4 3.0")).unwrap();
    assert_eq!(open(folder.path()).unwrap().damaged(), 1);
    assert_eq!(resume(folder.path(), "1/1"), [4]);
    assert_eq!(open(folder.path()).unwrap().into_results(), all_roots());
}

#[test]
fn what_is_not_this_works_journal_is_refused_and_left_alone() {
    let folder = tempdir().unwrap();
    let other = format!("reweave-journal 1 {} 7\n", Fingerprint::new("squares"));
    for (text, complaint) in [
        (&*other, "another campaign"),
        ("reweave-journal 2 whatever\n", "format \"2\""),
        ("dear diary", "not a journal"),
    ] {
        fs::write(folder.path().join(FILE), text).unwrap();
        let error = open(folder.path()).unwrap_err().to_string();
        assert!(error.contains(complaint) && error.contains(FILE), "{error}");
        assert_eq!(fs::read_to_string(folder.path().join(FILE)).unwrap(), text);
    }
}

#[test]
fn shards_that_disagree_on_a_task_are_refused() {
    let folder = tempdir().unwrap();
    let mut late = open(folder.path()).unwrap();
    resume(folder.path(), "1/2");
    late.run(Shard::WHOLE, |task| root(task + 1)).unwrap();
    assert!(
        open(folder.path())
            .unwrap_err()
            .to_string()
            .contains("contradicts")
    );
}

#[test]
fn a_shard_has_one_writer_and_an_error_stops_it() {
    let folder = tempdir().unwrap();
    let meanwhile = |_| open(folder.path())?.run(Shard::WHOLE, root).map(|()| 0.0);
    let error = open(folder.path()).unwrap().run(Shard::WHOLE, meanwhile);
    assert!(error.unwrap_err().to_string().contains("another process"));
}

#[test]
fn a_shard_is_written_i_of_n() {
    for text in ["0/2", "3/2", "1/0", "1", "a/b", "-1/2", "1/2/3", ""] {
        assert!(text.parse::<Shard>().is_err(), "{text}");
    }
}

#[test]
fn the_stored_sample_of_format_1_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/journal-v1");
    let batch = Batch::<Harm>::open(&folder, &Fingerprint::new("sample"), 3).unwrap();
    let harms = batch.into_results().unwrap();
    let methods: Vec<_> = harms.iter().map(|harm| harm.method).collect();
    assert_eq!(methods, [Some(Method::Local), Some(Method::Detour), None]);
    assert_eq!((harms[1].lost_hosts, harms[1].mean_hops), (2, 2.875));
}
