//! What the `abi/` rules share: the two sides of a call, how they are paired and compared, and how they are edited.

pub mod c_edit;
pub mod carry;
pub mod compare;
pub mod fortran_edit;
pub mod kinds;
pub mod near_miss;
pub mod one_sided_macro;
pub mod pairing;
pub mod report;
pub mod shapes;
pub mod side;
pub mod unplanned;
