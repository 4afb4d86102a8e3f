//! Seeded random types and values, with a liking for extremes.

use firesteel_functions::interval::{DAY_TO_SECOND, DAYS, YEAR_TO_MONTH};
use firesteel_types::{DataType, IntRange, Value};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.bits() as usize % count
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn data_type(&mut self) -> DataType {
        use DataType::*;
        if self.below(3) == 0 {
            let precision = self.pick(&[1, 7, 15, 18, 19, 28, 37, 38, 38]);
            return DataType::decimal(precision, self.pick(&[0, 0, 2, 6, 18, 38]).min(precision));
        }
        let common = [Int, Long, Double, String, Date];
        let rare = [
            Boolean,
            Byte,
            Short,
            Float,
            Binary,
            Timestamp,
            TimestampNtz,
            CalendarInterval,
            DAYS,
            DAY_TO_SECOND,
            YEAR_TO_MONTH,
        ];
        if self.below(2) == 0 { self.pick(&common) } else { self.pick(&rare) }
    }

    fn int(&mut self, range: IntRange) -> i128 {
        let wide = u128::from(self.bits()) << 64 | u128::from(self.bits());
        let near = match self.below(7) {
            0 => range.min,
            1 => range.max,
            2 => range.min.wrapping_add_unsigned(wide % range.count()),
            3 => {
                self.pick(&[0, 1 << 31, -1 << 31, 1 << 53, 1 << 62, 1 << 63, -1 << 63])
                    + self.below(3) as i128
                    - 1
            }
            4 => self.below(12) as i128 - 4,
            5 => self.pick(&[5, -5, 1, -1]) * 10_i128.pow(self.below(8) as u32),
            _ => wide as i128 >> self.below(128),
        };
        if range.contains(near) {
            near
        } else {
            range.min.wrapping_add_unsigned(near.unsigned_abs() % range.count())
        }
    }

    pub fn range_inside(&mut self, all: IntRange) -> IntRange {
        let some = IntRange::point(self.int(all)).union(IntRange::point(self.int(all)));
        self.pick(&[all, some, some])
    }

    pub fn value(&mut self, data_type: &DataType, range: Option<IntRange>) -> Value {
        if let Some(range) = range {
            return Value::Int(self.int(range));
        }
        let ordinary =
            self.int(IntRange::new(-1 << 70, 1 << 70)) as f64 / self.pick(&[1.0, 2.0, 1e3]);
        let special = self.pick(&[0.0, -0.0, f64::NAN, f64::INFINITY, f64::MIN, 1e-300]);
        let float = self.pick(&[ordinary, ordinary, ordinary, special]);
        match data_type {
            DataType::Float => Value::new(float as f32),
            DataType::Double => Value::new(float),
            _ => {
                let pieces = (0..self.below(6))
                    .map(|_| self.pick(&["a", "b", "ab", "ß", "%", "%", "_", "1", " "]));
                Value::new(&*pieces.collect::<String>())
            }
        }
    }
}
