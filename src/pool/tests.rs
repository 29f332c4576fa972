use std::ops::Range;
use std::thread::{ThreadId, current};

use super::{distribute, drain, map};

/// Visits a range, and gives away the upper half of what is left whenever a worker is idle.
fn visit_all(workers: usize, poison: Option<u32>) -> (Result<(), u32>, Vec<Vec<u32>>) {
    let mut visited = vec![Vec::new(); workers];
    let result = drain(std::iter::once(0..5000), &mut visited, |visited, mut range: Range<u32>, donor| {
        while let Some(value) = range.next().filter(|_| !donor.has_failed()) {
            if Some(value) == poison {
                return Err(value);
            }
            visited.push(value);
            if range.len() > 1 {
                let middle = range.start.midpoint(range.end);
                donor.donate(|| middle..std::mem::replace(&mut range.end, middle));
            }
        }
        Ok(())
    });
    (result, visited)
}

#[test]
fn every_part_of_a_tree_is_done_once() {
    for workers in [1, 2, 7] {
        let (result, visited) = visit_all(workers, None);
        assert_eq!((result, visited[0][0]), (Ok(()), 0));
        let mut all = visited.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..5000));
        assert_eq!(visit_all(workers, Some(4321)).0, Err(4321));
    }
}

#[test]
#[should_panic]
fn a_panic_reaches_the_caller_and_leaves_no_worker_waiting() {
    let _: Result<(), ()> = drain([true], &mut [(); 3], |(), is_root, donor| {
        assert!(is_root);
        donor.donate(|| false);
        while !donor.has_failed() {
            std::thread::yield_now();
        }
        Ok(())
    });
}

#[test]
fn a_map_keeps_the_order_and_ends_at_the_first_refusal() {
    for workers in [1, 3] {
        let squares = map(0..100, &mut vec![(); workers], |(), value| Some(value * value));
        assert!(squares.into_iter().eq((0..100).map(|value| value * value)));
        let some = map(0..100, &mut vec![(); workers], |(), value| (value < 10).then_some(value));
        assert!(some.into_iter().eq(0..10));
    }
}

#[test]
fn one_worker_or_one_job_stays_on_the_calling_thread() {
    let mut threads: Vec<ThreadId> = map(0..3, &mut [()], |(), _| Some(current().id()));
    threads.extend(map(0..1, &mut [(); 4], |(), _| Some(current().id())));
    for (count, workers) in [(3, 1), (1, 4)] {
        let receive = |_, thread| {
            threads.push(thread);
            Ok::<(), ()>(())
        };
        distribute(count, workers, || |_| current().id(), receive).unwrap();
    }
    assert_eq!(threads, [current().id(); 8]);
}

#[test]
fn each_distributed_result_is_received_until_an_error() {
    let mut received = Vec::new();
    let receive = |job, double| {
        received.push((job, double));
        Ok::<(), ()>(())
    };
    distribute(50, 3, || |job| 2 * job, receive).unwrap();
    received.sort_unstable();
    assert!(received.into_iter().eq((0..50).map(|job| (job, 2 * job))));
    assert_eq!(distribute(usize::MAX, 3, || |job| job, |_, _| Err("enough")), Err("enough"));
}
