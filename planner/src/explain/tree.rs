//! Draws a tree in the way Spark does.

/// After so many levels the indentation starts anew, and a line says how many it leaves out.
const MOST_INDENTED: usize = 100;

/// The nodes of a tree, each before its children.
#[derive(Default)]
pub struct Tree {
    lines: Vec<(usize, String)>,
}

impl Tree {
    /// Adds a child to the latest node of the depth above, and gives the depth of its own children.
    pub fn add(&mut self, depth: usize, label: String) -> usize {
        self.lines.push((depth, label));
        depth + 1
    }

    pub fn draw(&self) -> String {
        // Going upward, this says for each depth whether a sibling lies below.
        let mut sibling_below: Vec<bool> = Vec::new();
        let mut drawn = Vec::with_capacity(self.lines.len());
        for &(depth, ref label) in self.lines.iter().rev() {
            sibling_below.resize(depth + 1, false);
            let left_out = depth.saturating_sub(1) / MOST_INDENTED * MOST_INDENTED;
            let margin =
                if left_out == 0 { String::new() } else { format!("({left_out} levels) ") };
            let indent =
                (left_out + 1..=depth).map(|level| match (level == depth, sibling_below[level]) {
                    (true, true) => ":- ",
                    (true, false) => "+- ",
                    (false, true) => ":  ",
                    (false, false) => "   ",
                });
            drawn.push(margin + &indent.chain([label.as_str(), "\n"]).collect::<String>());
            sibling_below[depth] = true;
        }
        drawn.into_iter().rev().collect()
    }
}
