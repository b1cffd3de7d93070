use std::num::NonZeroU64;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use reweave_election::{Algorithm, Base, Error, Id, Kind, Node, Outcome, Ring, Uniform, elect};

use crate::{orders, ring};

const UNIFORM: Algorithm = Algorithm::Uniform(Base::TWO);

type Wakes = Vec<Option<NonZeroU64>>;

/// A node takes part unless a message is there first, and the first message to reach any node has
/// travelled at full speed. This needs no simulation.
fn participants(ids: &[Id], wakes: &Wakes) -> Vec<Id> {
    let n = ids.len();
    let mut first_send: Vec<u64> = wakes
        .iter()
        .map(|w| w.map_or(u64::MAX, |w| w.get()))
        .collect();
    for at in 0..2 * n {
        let relayed = first_send[at % n].saturating_add(1);
        first_send[(at + 1) % n] = first_send[(at + 1) % n].min(relayed);
    }
    let woke = |&at: &usize| wakes[at].is_some_and(|w| w.get() <= first_send[(at + n - 1) % n]);
    (0..n).filter(woke).map(|at| ids[at]).collect()
}

fn checked_run(algorithm: Algorithm, ids: &[Id], wakes: &Wakes) -> Outcome {
    let ring = Ring::new(ids.to_vec()).unwrap();
    // `elect` fails unless exactly one node ends as leader.
    let run = elect(algorithm, &ring.waking_at(wakes.clone()).unwrap()).unwrap();
    let awake = participants(ids, wakes);
    assert_eq!(Some(&run.leader), awake.iter().min(), "{ids:?} {wakes:?}");
    assert_eq!(run.participants, awake.len());
    assert_eq!(run.messages_by_kind[&Kind::Fast], ids.len() as u64);
    assert!(run.within_bounds(), "{run:?}");
    if algorithm == UNIFORM {
        assert_eq!(run.message_bound, 4 * ids.len() as u64);
    }
    run
}

fn random_ring(rng: &mut ChaCha8Rng, n: usize, last_wake: u64) -> (Vec<Id>, Wakes) {
    let from = rng.random_range(0..4);
    let mut ids: Vec<Id> = (from..from + n as Id).collect();
    ids.shuffle(rng);
    let mut wake = |_| NonZeroU64::new(rng.random_range(0..=last_wake));
    let mut wakes: Wakes = (0..n).map(&mut wake).collect();
    wakes[0] = wakes[0].or(NonZeroU64::new(last_wake));
    (ids, wakes)
}

/// All are awake `n` rounds after the first, so rounds 1 to `n` and "never" are all the cases.
#[test]
fn every_order_and_every_wake_up_time_of_up_to_five_nodes_elects_the_smallest_participant() {
    let mut runs = 0;
    for n in 1..=5_u32 {
        let choices = u64::from(n) + 1;
        let digit = |code: u64, at| NonZeroU64::new(code / choices.pow(at) % choices);
        for ids in orders(&(0..n.into()).collect::<Vec<_>>()) {
            for code in 1..choices.pow(n) {
                checked_run(UNIFORM, &ids, &(0..n).map(|at| digit(code, at)).collect());
                runs += 1;
            }
        }
    }
    assert_eq!(runs, 948_371);
}

#[test]
fn seeded_rings_of_up_to_a_million_nodes_need_at_most_4n_messages() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut worst: f64 = 0.0;
    for (n, runs) in [
        (8, 20_000),
        (50, 4000),
        (1000, 100),
        (30_000, 4),
        (1_000_000, 2),
    ] {
        for run in 0..runs {
            let (ids, wakes) = random_ring(&mut rng, n, [2, 5, 12][run % 3]);
            worst = worst.max(checked_run(UNIFORM, &ids, &wakes).messages as f64 / n as f64);
        }
    }
    println!("worst: {worst:.2} n");
    assert!(worst > 2.0, "the runs are too easy to test the bound");
}

#[test]
fn every_base_stays_within_its_own_bound() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for base in [1.01, 1.1, 1.5, 1.9, 3.0] {
        let algorithm = Algorithm::Uniform(Base::new(base).unwrap());
        for _ in 0..500 {
            let (mut ids, wakes) = random_ring(&mut rng, 40, 3);
            checked_run(algorithm, &ids, &wakes);
            ids.sort_unstable();
            checked_run(algorithm, &ids, &vec![NonZeroU64::new(1); 40]);
        }
    }
}

#[test]
fn a_smaller_base_trades_messages_for_rounds() {
    let ids = ring("random:1024,from=10");
    let run = |base| elect(Algorithm::Uniform(Base::new(base).unwrap()), &ids).unwrap();
    for pair in [1.1, 1.25, 1.5, 2.0, 3.0].map(run).windows(2) {
        assert!(pair[0].messages > pair[1].messages && pair[0].rounds < pair[1].rounds);
    }
}

/// Visits every node in every round. Returns the leader, the messages and the rounds.
fn without_skipping(ids: &[Id], wakes: &Wakes) -> (Id, u64, u128) {
    let mut nodes: Vec<_> = ids.iter().map(|&id| Uniform::new(id, Base::TWO)).collect();
    let mut messages = 0;
    for round in 1.. {
        let mut sent = Vec::new();
        for (at, node) in nodes.iter_mut().enumerate() {
            if wakes[at].is_some_and(|wake| u128::from(wake.get()) == round) {
                node.wake(round);
            }
            sent.extend(node.poll_send(round).map(|message| (at + 1, message)));
        }
        for (to, message) in sent {
            nodes[to % ids.len()].receive(round, message);
            messages += 1;
        }
        if let Some(at) = nodes.iter().position(Uniform::is_leader) {
            return (ids[at], messages, round);
        }
    }
    unreachable!()
}

#[test]
fn skipping_idle_rounds_changes_nothing() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for n in (1..8).cycle().take(2000) {
        let (ids, wakes) = random_ring(&mut rng, n, 4);
        let run = checked_run(UNIFORM, &ids, &wakes);
        assert_eq!(
            (run.leader, run.messages, run.rounds),
            without_skipping(&ids, &wakes)
        );
    }
}

#[test]
fn a_relay_with_the_smallest_id_does_not_win() {
    let run = elect(UNIFORM, &ring("5,0,9").waking("1,-,1").unwrap()).unwrap();
    assert_eq!((run.leader, run.participants), (5, 2));
    // Two fast hops to node 9, which holds the id for 31 rounds and sends it in the next.
    assert_eq!(run.rounds, 2 + 32);
}

#[test]
fn large_ids_finish_at_once_or_are_refused() {
    let run = elect(UNIFORM, &ring("sorted:100,from=60")).unwrap();
    assert_eq!(run.rounds, 1 + (99 << 60));
    assert_eq!(
        elect(UNIFORM, &ring("4294967295,2,4294967296"))
            .unwrap()
            .leader,
        2
    );
    let alone = ring("4294967295,7").waking("1,-").unwrap();
    assert_eq!(elect(UNIFORM, &alone).unwrap().rounds, 2);
    for smallest in [126, 127, 128, (1 << 32) - 1, u64::MAX - 9] {
        let ids = ring(&format!("sorted:10,from={smallest}"));
        assert_eq!(elect(UNIFORM, &ids), Err(Error::TooManyRounds(smallest)));
    }
}
