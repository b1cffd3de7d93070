use std::io::Cursor;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

use reweave_testkit::{free_address, wait_until};

use super::*;

const SECRET: &str = "the secret of this test's ring";

fn seats(size: usize) -> Vec<Seat> {
    let seat = |rank| Seat {
        name: format!("m{rank}"),
        address: free_address().to_string(),
    };
    (0..size).map(seat).collect()
}

struct Callee {
    heard: mpsc::Receiver<Signal>,
    stopped: Arc<AtomicBool>,
    address: String,
}

impl Callee {
    fn start(seats: &[Seat], rank: usize) -> Self {
        let (ring, address) = (
            Ring::new(seats.to_vec(), rank, SECRET),
            seats[rank].address.clone(),
        );
        let listener = TcpListener::bind(&address).unwrap();
        let ((tell, heard), stopped) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let stop = Arc::clone(&stopped);
        thread::spawn(move || {
            ring.serve(
                &listener,
                || stop.load(Ordering::Relaxed),
                |s| tell.send(s).unwrap(),
            )
        });
        Self {
            heard,
            stopped,
            address,
        }
    }
}

impl Drop for Callee {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(&self.address);
    }
}

#[test]
fn a_signal_skips_dead_and_silent_members() {
    let seats = seats(5);
    let _stopped_process = TcpListener::bind(&seats[4].address).unwrap();
    let (next, later) = (Callee::start(&seats, 1), Callee::start(&seats, 2));
    let ring = Ring::new(seats, 3, SECRET);
    assert!(ring.pass_on(Signal::News));
    assert_eq!(next.heard.try_recv(), Ok(Signal::News));
    assert!(later.heard.try_recv().is_err());
    assert_eq!(ring.failure(4).unwrap(), "no answer");
    assert!(ring.failure(0).unwrap().contains("refused"));
}

#[test]
fn a_manager_alone_is_its_own_successor() {
    assert!(!Ring::new(seats(3), 0, SECRET).pass_on(Signal::News));
}

#[test]
fn a_call_with_another_secret_or_between_other_names_is_not_taken() {
    let seats = seats(2);
    let callee = Callee::start(&seats, 1);
    let renamed = |rank: usize| {
        let mut seats = seats.clone();
        seats[rank].name = "other".to_owned();
        Ring::new(seats, 0, SECRET)
    };
    for ring in [
        Ring::new(seats.clone(), 0, "another secret"),
        renamed(0),
        renamed(1),
    ] {
        assert!(!ring.call(1, Signal::News));
    }
    assert!(callee.heard.try_recv().is_err());
    let ring = Ring::new(seats, 0, SECRET);
    wait_until("a good call", || ring.call(1, Signal::Ping).then_some(()));
}

/// Reads from a script, and records what is written.
struct Scripted(Cursor<Vec<u8>>, Vec<u8>);

impl Read for Scripted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Scripted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_forged_answer_a_replayed_call_and_noise_are_refused() {
    let secret = Secret::new(SECRET);
    let envelope = Envelope {
        from: "m0".to_owned(),
        to: "m1".to_owned(),
        signal: Signal::News,
    };
    let script = [&b"reweave ring 1\n"[..], &[7; 16 + 32]].concat();
    let mut impostor = Scripted(Cursor::new(script), Vec::new());
    let error = secret.call(&mut impostor, &envelope).unwrap_err();
    assert_eq!(error.to_string(), "it does not know the secret");

    for script in [impostor.1, vec![0xff; 4096], vec![0; 4096], Vec::new()] {
        let mut caller = Scripted(Cursor::new(script), Vec::new());
        assert!(
            secret
                .answer(&mut caller, |_| panic!("it was taken"))
                .is_err()
        );
    }
}

#[test]
fn the_signals_of_version_1_are_understood() {
    let token = r#"{"token":{"after":7,"message":{"kind":"slow","id":2,"direction":"forward","hops_left":0}}}"#;
    for text in [token, r#""ping""#, r#""news""#] {
        let signal: Signal = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&signal).unwrap(), text);
    }
}
