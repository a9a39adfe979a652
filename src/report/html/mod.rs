//! Pages that need no other file. The report and `seamtest ui` are both made of these parts.

mod contrast;
mod diagram;
mod evidence;
mod load;
mod parts;
mod plot;
mod run;
mod sweep;

pub use contrast::contrasted;
pub use evidence::test_view;
pub use load::load_report;
pub use parts::{badge, class_of, date_time, page};
pub use run::{FromStore, checkout, own_name, report, title, write_run};
pub use sweep::sweep_report;
