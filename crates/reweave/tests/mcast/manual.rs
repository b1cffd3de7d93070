//! The manual's examples print what it says.

use crate::reweave;

/// Runs each `$ reweave` line of a page's console blocks, in order and in one folder.
fn assert_examples(page: &str) {
    let (cli, mut examples) = (reweave(), 0);
    let blocks = page
        .split("```console\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    for example in blocks.flat_map(|block| block.split("$ reweave ").skip(1)) {
        let (line, shown) = example.split_once('\n').unwrap();
        let (line, quiet) = line
            .strip_suffix(" > /dev/null")
            .map_or((line, false), |line| (line, true));
        let run = cli.run(&line.replace('\'', ""));
        assert!(matches!(run.status, Some(0 | 1)), "{line}: {}", run.stderr);
        if !quiet {
            // `...` stands for lines that are left out.
            let mut rest = run.stdout.as_str();
            for part in shown.split("...\n") {
                let found = rest.find(part);
                rest = &rest[found.unwrap_or_else(|| panic!("{line} prints:\n{}", run.stdout))
                    + part.len()..];
            }
            assert!(
                shown.contains("...\n") || shown == run.stdout,
                "{line} prints:\n{}",
                run.stdout
            );
        }
        examples += 1;
    }
    assert!(examples > 2);
}

#[test]
fn the_commands() {
    assert_examples(include_str!("../../../../docs/multicast.md"));
}

#[test]
fn the_worked_examples_of_the_bit_layout() {
    assert_examples(include_str!("../../../../docs/multicast-header.md"));
}
