//! The decimal digits of a number of any type, to be rounded and laid out.

/// A magnitude: `0.digits` times ten to the `point`. Zero has no digits.
#[derive(Clone)]
pub(super) struct Figures {
    /// ASCII, without zeros at either end.
    digits: Vec<u8>,
    pub point: i64,
}

impl Figures {
    fn new(mut digits: Vec<u8>, point: i64) -> Self {
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        Self { point: if digits.is_empty() { 0 } else { point }, digits }
    }

    pub fn of_decimal(unscaled: i128, scale: u8) -> Self {
        let digits = unscaled.unsigned_abs().to_string();
        let point = digits.len() as i64 - i64::from(scale);
        Self::new(digits.into(), point)
    }

    /// The shortest digits that identify a finite double.
    pub fn shortest(value: f64) -> Self {
        Self::of_scientific(&format!("{:e}", value.abs()))
    }

    /// All the digits of a finite double, of which there are at most 767.
    pub fn exact(value: f64) -> Self {
        Self::of_scientific(&format!("{:.767e}", value.abs()))
    }

    fn of_scientific(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).collect();
        Self::new(digits, exponent.parse().unwrap_or(0) + 1)
    }

    pub fn count(&self) -> i64 {
        self.digits.len() as i64
    }

    /// Whether just a 5 follows the first `kept` digits.
    pub fn is_tie(&self, kept: i64) -> bool {
        self.count() == kept + 1 && self.digit(kept) == b'5'
    }

    /// Rounds to `kept` digits. A tie goes up, or if `ties_to_even` to an even digit.
    pub fn rounded(mut self, kept: i64, ties_to_even: bool) -> Self {
        let stays_even =
            ties_to_even && self.is_tie(kept) && self.digit(kept - 1).is_multiple_of(2);
        let goes_up = self.digit(kept) >= b'5' && !stays_even;
        self.digits.truncate(kept.max(0) as usize);
        if goes_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            }
        }
        Self::new(self.digits, self.point)
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index))
            .map_or(b'0', |digit| *digit)
    }

    /// The digits at these places, of which 0 is the first that is not zero.
    pub fn text(&self, places: std::ops::Range<i64>) -> String {
        places.map(|index| char::from(self.digit(index))).collect()
    }

    /// The digits before the point, at least `min` of them.
    pub fn whole(&self, min: i64) -> String {
        self.text((self.point - min).min(0)..self.point)
    }

    /// The digits after the point, at least `min` of them.
    pub fn fraction(&self, min: i64) -> String {
        self.text(self.point..self.count().max(self.point + min))
    }
}

/// Puts a comma before each `size` digits, counted from the end; none if `size` is 0.
pub(super) fn grouped(digits: &str, size: usize) -> String {
    let mut text = String::new();
    for (at, digit) in digits.char_indices() {
        if at > 0 && (digits.len() - at).is_multiple_of(size) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}
