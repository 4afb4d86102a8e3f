//! For the benchmark `simulation`: measures what a job costs a real worker on small tables, and then
//! answers a real driver as many workers would on large ones, without computing anything.

mod measure;
mod stand_in;

pub use self::measure::JobCosts;
pub use self::stand_in::{Load, StandIns, Traffic, scan_recipe};
