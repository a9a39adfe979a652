//! What the reader of a file knows of the files of steps that it has come to by `use`.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::model::StepGroup;

#[derive(Default)]
pub struct StepFiles {
    /// Those that are being read, the outermost first.
    pub open: RefCell<Vec<PathBuf>>,
    /// `None` for one whose errors have been reported.
    pub read: RefCell<HashMap<PathBuf, Option<Arc<StepGroup>>>>,
    /// How many lists of steps are being read, over all those files.
    pub depth: Cell<usize>,
}
