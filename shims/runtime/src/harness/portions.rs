//! The data for the next step of a decoder, cut by the size that the step before it has returned.

use super::Run;

impl<'a> Run<'a> {
    pub fn note_size(&mut self, size: usize) {
        self.told_size = size;
    }

    /// That many bytes of what the earlier step worked on.
    pub fn start_of_data(&mut self) -> &'a [u8] {
        self.portion(0)
    }

    /// What follows them.
    pub fn rest_of_data(&mut self) -> &'a [u8] {
        self.portion(1)
    }

    /// What the size means is a guess, so the input may take it another way.
    fn portion(&mut self, usual: usize) -> &'a [u8] {
        let (field, whole) = (self.field(), self.last_data);
        let cut = whole.split_at_checked(self.told_size).filter(|(start, _)| !start.is_empty());
        let (start, rest) = cut.unwrap_or((whole, whole));
        self.last_data = match field.bytes {
            [] => [start, rest, whole][(usual + usize::from(field.choice)) % 3],
            own => own,
        };
        self.last_data
    }
}
