use std::thread;
use std::time::Duration;

use super::*;

fn pair() -> (Link, Link) {
    let (parent, socket) = Link::offer().unwrap();
    (parent, Link::accept(socket).unwrap())
}

fn soon() -> Option<Instant> {
    Some(Instant::now() + Duration::from_millis(1))
}

fn messages(seed: u64) -> impl Iterator<Item = (u8, Vec<u8>)> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..=255).map(move |tag| {
        let scale = random.choice([1, 20, 20, 8 * BURST + 20, 20 * WORDS]);
        let mut bytes = vec![0; random.usize(..scale.unwrap())];
        random.fill(&mut bytes);
        (tag, bytes)
    })
}

#[test]
fn messages_of_any_size_arrive_whole_even_if_both_sides_send_first() {
    let talk = |mut link: Link, own, other| {
        for (tag, bytes) in messages(own) {
            link.send(tag, &bytes, None).unwrap();
        }
        let mut received = Vec::new();
        for (tag, bytes) in messages(other) {
            assert_eq!(link.receive(&mut received, None), Ok(tag));
            assert!(received == bytes);
        }
    };
    let (parent, child) = pair();
    let child = thread::spawn(move || talk(child, 1, 2));
    talk(parent, 2, 1);
    child.join().unwrap();
}

#[test]
fn a_receive_that_ran_out_of_time_can_go_on() {
    let (mut parent, mut child) = pair();
    let sent: Vec<u8> = (0..50 * WORDS).map(|index| (index % 251) as u8).collect();
    let (copy, mut received) = (sent.clone(), Vec::new());
    let child = thread::spawn(move || child.send(7, &copy, None));
    let outcome = std::iter::repeat_with(|| parent.receive(&mut received, Some(Instant::now())))
        .find(|outcome| *outcome != Err(Broken::Late));
    assert_eq!((outcome, child.join().unwrap()), (Some(Ok(7)), Ok(())));
    assert!(received == sent);
}

#[test]
fn the_last_message_of_a_side_that_has_gone_still_arrives() {
    let (mut parent, mut child) = pair();
    child.send(7, b"last", None).unwrap();
    drop(child);
    assert_eq!(parent.receive(&mut Vec::new(), None), Ok(7));
    assert_eq!(parent.receive(&mut Vec::new(), None), Err(Broken::Gone));
    assert_eq!(parent.send(7, &[0; 9 * WORDS], None), Err(Broken::Gone));
}

#[test]
fn an_oversized_message_is_refused_before_it_is_read() {
    let (mut parent, mut child) = pair();
    parent.max_message = 100;
    child.send(7, &[0; 101], None).unwrap();
    assert_eq!(
        parent.receive(&mut Vec::new(), None),
        Err(Broken::TooLarge(101))
    );
}

#[test]
fn the_shared_memory_cannot_be_shrunk() {
    let (_mapping, file) = Mapping::create().unwrap();
    assert_eq!(rustix::fs::ftruncate(file, 0), Err(Errno::PERM));
}

#[test]
fn random_shared_memory_gives_errors_or_bounded_messages() {
    let mut errors = Vec::new();
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut number = || random.u64(..) >> random.u32(30..64);
        let (mut parent, child) = pair();
        parent.max_message = 1 << 20;
        let region = child.region();
        for word in &region.to_parent.words[..64] {
            word.store(number(), SeqCst);
        }
        for _ in 0..4 {
            region.to_parent.written.0.store(number(), SeqCst);
            region.to_child.read.0.store(number(), SeqCst);
            let mut received = Vec::new();
            errors.extend(parent.receive(&mut received, soon()).err());
            errors.extend(parent.send(0, &[0; 3 * WORDS], soon()).err());
            assert!(received.len() <= 1 << 20);
        }
    }
    assert!(errors.contains(&Broken::Corrupt));
    assert!(
        errors
            .iter()
            .any(|error| matches!(error, Broken::TooLarge(_)))
    );
}
