//! How a calendar interval is held in 128 bits.

/// A value of [`DataType::CalendarInterval`](crate::DataType), whose parts are independent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CalendarInterval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl CalendarInterval {
    pub fn unpack(bits: i128) -> Self {
        Self { months: (bits >> 96) as i32, days: (bits >> 64) as i32, micros: bits as i64 }
    }

    pub fn pack(self) -> i128 {
        i128::from(self.months) << 96
            | i128::from(self.days as u32) << 64
            | i128::from(self.micros as u64)
    }

    /// Months, days and microseconds.
    pub fn parts(self) -> [i128; 3] {
        [self.months.into(), self.days.into(), self.micros.into()]
    }

    /// `None` if a part is too large.
    pub fn from_parts([months, days, micros]: [i128; 3]) -> Option<Self> {
        let (months, days) = (months.try_into().ok()?, days.try_into().ok()?);
        Some(Self { months, days, micros: micros.try_into().ok()? })
    }
}
