//! The random choices behind a query, kept so that it can be made again from simpler ones.

use fastrand::Rng;

/// The choices for one part of a query, and those for the parts inside it.
#[derive(Clone, Default)]
pub struct Choices {
    draws: Vec<usize>,
    parts: Vec<Choices>,
}

impl Choices {
    /// Copies in which one part is as simple as it can be, is one of its own parts, or has one
    /// simpler choice. Those that remove the most come first.
    pub fn simplifications(&self) -> Vec<Self> {
        let mut simpler = vec![Self::default()];
        simpler.extend(self.parts.iter().cloned());
        for position in (0..self.draws.len()).filter(|position| self.draws[*position] > 0) {
            for draw in [0, self.draws[position] - 1] {
                simpler.push_mut(self.clone()).draws[position] = draw;
            }
        }
        for (position, part) in self.parts.iter().enumerate() {
            for simpler_part in part.simplifications() {
                simpler.push_mut(self.clone()).parts[position] = simpler_part;
            }
        }
        simpler
    }
}

#[derive(Default)]
struct Level {
    given: Choices,
    made: Choices,
}

/// Generators put their simplest case first, because 0 is what a replay falls back to.
pub struct Chooser {
    random: Option<Rng>,
    current: Level,
    outer: Vec<Level>,
}

impl Chooser {
    pub fn random(random: Rng) -> Self {
        Self { random: Some(random), current: Level::default(), outer: Vec::new() }
    }

    pub fn replaying(given: Choices) -> Self {
        Self { random: None, current: Level { given, ..Level::default() }, outer: Vec::new() }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        let Level { given, made } = &mut self.current;
        let draw = match &mut self.random {
            Some(random) => random.usize(..bound),
            None => given.draws.get(made.draws.len()).map_or(0, |draw| draw % bound),
        };
        *made.draws.push_mut(draw)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn begin_part(&mut self) {
        let Level { given, made } = &mut self.current;
        let given = given.parts.get_mut(made.parts.len()).map(std::mem::take).unwrap_or_default();
        self.outer.push(std::mem::replace(&mut self.current, Level { given, ..Level::default() }));
    }

    pub fn end_part(&mut self) {
        let outer = self.outer.pop().expect("a part has begun");
        let part = std::mem::replace(&mut self.current, outer);
        self.current.made.parts.push(part.made);
    }

    pub fn into_choices(self) -> Choices {
        self.current.made
    }
}
