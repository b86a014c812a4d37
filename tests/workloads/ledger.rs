// Spends half a second in a function that is inlined into a method whose name holds a ";".
mod ledger {
    use std::time::{Duration, Instant};

    pub trait Settle {
        fn settle(&self) -> u64;
    }

    #[inline(always)]
    fn mix(mut value: u64) -> u64 {
        for i in 0..200_000 {
            value = value.wrapping_mul(value).wrapping_add(i);
        }
        value
    }

    impl Settle for [u64; 4] {
        #[inline(never)]
        fn settle(&self) -> u64 {
            let start = Instant::now();
            let mut value = self[0];
            while start.elapsed() < Duration::from_millis(500) {
                value = mix(value);
            }
            value
        }
    }
}

fn main() {
    use ledger::Settle;
    std::hint::black_box(std::hint::black_box([3u64; 4]).settle());
}
