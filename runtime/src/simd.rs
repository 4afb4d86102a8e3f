//! Runs portable loops with the widest vector instructions that this CPU has.
#![allow(unsafe_code)]

/// Calls `kernel`, compiled once for each instruction set. Only what is inlined into it gains.
#[inline]
pub(crate) fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! run_with {
            ($($feature:tt),*) => {
                if $(is_x86_feature_detected!($feature))&&* {
                    $(#[target_feature(enable = $feature)])*
                    fn run<R>(kernel: impl FnOnce() -> R) -> R {
                        kernel()
                    }
                    // SAFETY: The CPU has just been seen to have these features.
                    return unsafe { run(kernel) };
                }
            };
        }
        run_with!("avx512bw", "avx512vl", "avx512dq", "bmi1", "bmi2", "popcnt");
        run_with!("avx2", "bmi1", "bmi2", "popcnt");
    }
    kernel()
}
