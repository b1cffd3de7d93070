use reweave_election::{Algorithm, Ring, elect};

use crate::{orders, ring};

#[test]
fn takes_exactly_n_messages_and_n_times_i_plus_one_rounds() {
    for (n, smallest) in (1..=6).flat_map(|n| [0, 1, 7].map(|smallest| (n, smallest))) {
        let ids: Vec<_> = (0..n).map(|i| smallest + i * i).collect();
        for order in orders(&ids) {
            let run = elect(Algorithm::NonUniform, &Ring::new(order).unwrap()).unwrap();
            assert_eq!(
                (run.leader, run.messages, run.active_rounds),
                (smallest, n, n)
            );
            assert_eq!(run.rounds, u128::from(n * (smallest + 1)));
            assert_eq!((run.message_bound, run.round_bound), (n, run.rounds));
        }
    }
}

#[test]
fn skips_the_idle_rounds_before_a_huge_id() {
    for smallest in [(1 << 32) - 1, u64::MAX - 999] {
        let ids = ring(&format!("random:1000,from={smallest}"));
        let run = elect(Algorithm::NonUniform, &ids).unwrap();
        assert_eq!((run.leader, run.messages), (smallest, 1000));
        assert_eq!(run.rounds, 1000 * (u128::from(smallest) + 1));
    }
}
